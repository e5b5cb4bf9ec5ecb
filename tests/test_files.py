import signal
import subprocess
import sys

import pytest

from mek import files
from mek.files import replacing

KILLED = """if True:
    import os, pathlib, signal, sys
    from mek import files

    def die(*_):
        os.kill(os.getpid(), signal.SIGKILL)

    folder, moment = pathlib.Path(sys.argv[1]), sys.argv[2]
    if moment == "between renames":
        files._exchange = lambda *_: False
        pathlib.Path.rename = lambda old, new: die() if new == folder else os.rename(old, new)
    if moment == "tidying":
        files.shutil.rmtree = lambda *_, **__: die()
    with files.replacing(folder) as draft:
        (draft / "file").write_text("new")
        if moment == "writing":
            die()
"""


@pytest.fixture
def folder(tmp_path):
    with replacing(tmp_path / "a [model]") as draft:
        (draft / "file").write_bytes(b"old")
    return tmp_path / "a [model]"


@pytest.mark.parametrize(
    ("moment", "left"), [("writing", b"old"), ("between renames", b"old"), ("tidying", b"new")]
)
def test_a_kill_loses_nothing_and_the_next_writer_tidies_up(folder, moment, left):
    assert (
        subprocess.run([sys.executable, "-c", KILLED, folder, moment]).returncode == -signal.SIGKILL
    )
    with pytest.raises(ZeroDivisionError), replacing(folder):
        raise ZeroDivisionError
    assert (folder / "file").read_bytes() == left
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_living_writers_draft_is_left_alone(folder, can_exchange, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(files, "_exchange", lambda *_: False)
    with replacing(folder) as slow:
        (slow / "file").write_bytes(b"slow")
        with replacing(folder) as quick:
            (quick / "file").write_bytes(b"quick")
    assert (folder / "file").read_bytes() == b"slow"
    assert list(folder.parent.iterdir()) == [folder]
