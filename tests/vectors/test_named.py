import dataclasses
import gzip
import hashlib
import io
import zipfile

import pytest

from mek import vectors
from mek.vectors import named
from mek.vectors.download import download_path

pytestmark = pytest.mark.usefixtures("empty_cache")

LARGE = "".join(f"word{number} {number}.5 1\n" for number in range(20_000)).encode()


@pytest.fixture
def publish(server, monkeypatch):
    """Points a real set at the local server, which then holds `content` for it."""

    def publish(name, content, **changes):
        path = "/" + named.SETS[name].url.rpartition("/")[2]
        server.files[path] = content
        fields = {"url": server.url + path, "sha1": hashlib.sha1(content).hexdigest()} | changes
        monkeypatch.setitem(named.SETS, name, dataclasses.replace(named.SETS[name], **fields))
        return named.SETS[name]

    return publish


def test_downloads_once_with_progress_and_licence(publish, server, recorder, capfd):
    content = gzip.compress(b"cat 1 2\n")
    senna = publish("senna-50", content)
    assert not senna.is_cached
    table = vectors.load("senna-50", reporter=recorder)
    assert (table.name, table["cat"].tolist()) == ("senna-50", [1, 2])
    assert "non-commercial" in recorder.notes[0]
    assert recorder.tasks["Downloading senna-50.txt.gz"] == (len(content), len(content))
    assert senna.is_cached
    assert not download_path(senna.url).exists()
    assert capfd.readouterr() == ("", "")
    server.files.clear()
    assert "cat" in vectors.load("Senna-50")


def test_the_widths_of_an_archive_share_one_download(publish, server):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("glove.6B.50d.txt", "cat" + " 1" * 50)
        archive.writestr("glove.6B.100d.txt", "cat" + " 1" * 100)
    for dim in (50, 100):
        publish(f"glove-6b-{dim}", buffer.getvalue())
        assert vectors.load(f"glove-6b-{dim}").dim == dim
    assert server.sent == len(buffer.getvalue())


def test_a_wrong_hash_leaves_nothing_behind(publish, empty_cache):
    senna = publish("senna-50", b"cat 1 2\n", sha1="0" * 40)
    with pytest.raises(vectors.DownloadError, match="published hash"):
        vectors.load("senna-50")
    assert not senna.is_cached
    assert {path.suffix for path in (empty_cache / "downloads").iterdir()} <= {".lock"}


def test_a_bad_download_without_a_hash_is_fetched_again(publish):
    publish("googlenews-300", gzip.compress(b"cat 1 2\n")[:-9], sha1=None)
    with pytest.raises(vectors.DownloadError, match="cannot be read to its end"):
        vectors.load("googlenews-300")
    publish("googlenews-300", gzip.compress(b"cat 1 2\n"), sha1=None)
    assert "cat" in vectors.load("googlenews-300")


@pytest.mark.parametrize("honours_ranges", [True, False])
def test_a_broken_download_carries_on(publish, server, honours_ranges):
    publish("senna-50", LARGE)
    server.breaks, server.honours_ranges = 2, honours_ranges
    assert len(vectors.load("senna-50")) == 20_000
    assert (server.sent < len(LARGE) + 20_000) == honours_ranges


def test_a_later_run_resumes(publish, server):
    publish("senna-50", LARGE)
    server.breaks = 3
    with pytest.raises(vectors.DownloadError, match="keeps breaking"):
        vectors.load("senna-50")
    assert len(vectors.load("senna-50")) == 20_000
    assert server.sent < len(LARGE) + 20_000


@pytest.mark.parametrize(("reply", "message"), [(404, "answered 404"), (b"<html>", "a web page")])
def test_a_refusal_is_explained(publish, server, reply, message):
    publish("googlenews-300", b"", sha1=None)
    server.files = dict.fromkeys(server.files, reply)
    with pytest.raises(vectors.DownloadError, match=message):
        vectors.load("googlenews-300")


def test_offline_the_error_says_where_to_put_a_copy(publish, dead_url):
    senna = publish("senna-50", b"cat 1 2\n", url=f"{dead_url}/senna.txt")
    with pytest.raises(vectors.DownloadError, match="cannot be reached") as caught:
        vectors.load("senna-50")
    assert str(download_path(senna.url)) in str(caught.value)
    download_path(senna.url).write_bytes(b"cat 1 2\n")
    assert "cat" in vectors.load("senna-50")


def test_fasttext_names_carry_a_language():
    assert named.find_set("fasttext-de").url.endswith("/cc.de.300.vec.gz")
    assert named.find_set("fasttext-ceb-subwords").url.endswith("/cc.ceb.300.bin.gz")
    assert named.find_set("fasttext-de.vec") is None
