"""Fetches a file into the cache, and checks its hash."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from mek.errors import MekError
from mek.files import cache_folder
from mek.reporting import Reporter

CONNECT_SECONDS = 4
READ_SECONDS = 30

_ATTEMPTS = 3
_CHUNK_BYTES = 1 << 16


class DownloadError(MekError):
    """Vectors are not in the cache and could not be fetched."""


def download_path(url: str) -> Path:
    """Returns where an address's file is kept."""
    return cache_folder() / "downloads" / urlsplit(url).path.rpartition("/")[2]


def download(url: str, sha1: str | None, reporter: Reporter) -> Path:
    """Returns the address's file, fetching it unless it is there. Lock `download_path` first."""
    import pooch

    target = download_path(url)
    partial = target.with_name(f"{target.name}.{hashlib.sha256(url.encode()).hexdigest()[:8]}.part")

    def fetch(url: str, output: str, _: object) -> None:
        _fetch_with_retries(url, partial, reporter)
        partial.replace(output)

    try:
        with _quiet(pooch.get_logger()):
            pooch.retrieve(url, sha1 and f"sha1:{sha1}", target.name, target.parent, None, fetch)
    except DownloadError:
        raise
    except ValueError:
        problem = f"the download does not have the published SHA-1 hash, {sha1}, and was discarded"
        raise _failure(url, problem) from None
    return target


def _fetch_with_retries(url: str, partial: Path, reporter: Reporter) -> None:
    """Retries a transfer that broke off, but not one that never began: offline fails fast."""
    import requests

    for _ in range(_ATTEMPTS):
        try:
            if _fetch_rest(url, partial, reporter):
                return
        except requests.RequestException as error:
            raise _failure(url, "the server cannot be reached") from error
    raise _failure(url, "the connection keeps breaking")


def _fetch_rest(url: str, partial: Path, reporter: Reporter) -> bool:
    """Adds what `partial` lacks, and tells whether the transfer reached the end."""
    import requests

    done = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    timeout = (CONNECT_SECONDS, READ_SECONDS)
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        if done and response.status_code == requests.codes.range_not_satisfiable:
            partial.unlink()
            return _fetch_rest(url, partial, reporter)
        if not response.ok:
            raise _failure(url, f"the server answered {response.status_code}")
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise _failure(url, "the server sent a web page in place of the file")
        if response.status_code != requests.codes.partial_content:
            done = 0
        left = int(response.headers.get("Content-Length", 0))
        description = f"Downloading {download_path(url).name}"
        with (
            partial.open("ab" if done else "wb") as file,
            reporter.task(description, done + left if left else None) as advance,
        ):
            advance(done)
            try:
                for chunk in response.iter_content(_CHUNK_BYTES):
                    advance(file.write(chunk))
            except requests.RequestException:
                return False
    return True


def _failure(url: str, problem: str) -> DownloadError:
    return DownloadError(
        f"{url}: {problem}. Check the connection and try again, or fetch the file another way "
        f"and save it as {download_path(url)}."
    )


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
