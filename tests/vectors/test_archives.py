import gzip
import stat
import tarfile
import zipfile
from functools import partial

import pytest

from mek import vectors
from mek.errors import MekError
from tests.vectors.packing import tarred, zipped

PACKERS = {
    "a.zip": zipped,
    "a.tar": partial(tarred, format=tarfile.GNU_FORMAT),
    "a.tgz": partial(tarred, compression="gz"),
    "a.tar.bz2": partial(tarred, compression="bz2"),
}


@pytest.mark.parametrize("name", PACKERS)
@pytest.mark.parametrize("content", [b"cat 1 2\n", gzip.compress(b"cat 1 2\n")], ids=["", "gzip"])
def test_the_only_vector_file_is_found(write, name, content):
    members = {"./README.md": "Hello", "./Zürich/._v.txt": "\0", "./Zürich/v.txt": content}
    path = write(PACKERS[name](members), name)
    for source in (path, path / "Zürich" / "v.txt"):
        assert vectors.load(source)["cat"].tolist() == [1, 2]


@pytest.mark.parametrize("name", PACKERS)
def test_a_path_picks_one_of_several_files(write, name):
    path = write(PACKERS[name]({"1d.txt": "cat 1\n", "2d.txt": "cat 1 2\n"}), name)
    with pytest.raises(MekError, match=rf"several files.*{name}.1d\.txt"):
        vectors.load(path)
    with pytest.raises(MekError, match=r"has no file 3d\.txt"):
        vectors.load(path / "3d.txt")
    assert [vectors.load(path / name).dim for name in ("1d.txt", "2d.txt")] == [1, 2]


@pytest.mark.parametrize("name", PACKERS)
def test_a_cut_archive_is_an_error(write, name):
    data = PACKERS[name]({"v.txt": "".join(f"w{number} 1 2\n" for number in range(2000))})
    with pytest.raises(MekError, match=f"{name}: cannot be read to its end"):
        vectors.load(write(data[: len(data) // 2], name))


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("member", ["../../../out.txt", "{}/out.txt", "..\\..\\out.txt"])
def test_no_name_leads_out_of_the_cache(write, tmp_path, empty_cache, pack, member):
    path = write(pack({member.format(tmp_path): "cat 1 2\n"}), "archive")
    assert vectors.load(path)["cat"].tolist() == [1, 2]
    assert set(tmp_path.iterdir()) == {path, empty_cache}
    assert not list(tmp_path.rglob("out.txt"))


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE, "zip"])
def test_links_are_not_followed(write, kind):
    target = write("cat 1 2\n", "private.txt")
    if kind == "zip":
        link = zipfile.ZipInfo("v.txt")
        link.external_attr = stat.S_IFLNK << 16
        path = write(zipped({link: str(target)}), "archive")
    else:
        link = tarfile.TarInfo("v.txt")
        link.type, link.linkname = kind, str(target)
        path = write(tarred({}, entries=[link]), "archive")
    for source in (path, path / "v.txt"):
        with pytest.raises(MekError, match="holds no vector file"):
            vectors.load(source)


def test_a_plain_file_has_no_members(write):
    with pytest.raises(MekError, match="is not a zip or tar archive, so it has no file a"):
        vectors.load(write("cat 1 2\n") / "a")
