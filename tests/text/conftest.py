import io
import re
import zipfile

import pytest

from mek.text import ReadOptions, read_corpus


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes, exactly as given, to a file whose name gives no hint of its format."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Writes a file and reads it as a corpus. Keywords are reading flags."""

    def read(content, task=None, name="data", **flags):
        return read_corpus(write(content, name), task, ReadOptions(**flags))

    return read


@pytest.fixture(scope="session")
def zipped():
    def zipped(files, method=zipfile.ZIP_DEFLATED):
        out = io.BytesIO()
        with zipfile.ZipFile(out, "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return out.getvalue()

    return zipped


@pytest.fixture(scope="session")
def workbook(zipped):
    """Makes a workbook of each keyword's rows. `edit` replaces pieces of its first sheet's XML."""

    def workbook(edit=None, formats=None, **sheets):
        from openpyxl import Workbook

        book, out = Workbook(), io.BytesIO()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
            for place, style in (formats or {}).items():
                sheet[place].number_format = style
        book.save(out)
        with zipfile.ZipFile(out) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        for pattern, new in (edit or {}).items():
            first = "xl/worksheets/sheet1.xml"
            files[first], count = re.subn(pattern.encode(), new.encode(), files[first])
            assert count, pattern
        return zipped(files)

    return workbook
