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
    """A file is not in the cache and could not be fetched."""


class _TransferError(Exception):
    """Holds what went wrong, for `download` to add the remedy."""


def download_path(url: str) -> Path:
    """Returns where an address's file is kept."""
    return cache_folder() / "downloads" / urlsplit(url).path.rpartition("/")[2]


def download(url: str, target: Path, known_hash: str | None, reporter: Reporter) -> None:
    """Fetches a file unless it is there. Lock `target` first.

    Args:
        known_hash: Such as `sha1:` and the digest.
    """
    import pooch

    partial = target.with_name(f"{target.name}.{hashlib.sha256(url.encode()).hexdigest()[:8]}.part")

    def fetch(url: str, output: str, _: object) -> None:
        _fetch_with_retries(url, partial, f"Downloading {target.name}", reporter)
        partial.replace(output)

    try:
        with _quiet(pooch.get_logger()):
            pooch.retrieve(url, known_hash, target.name, target.parent, None, fetch)
    except (_TransferError, ValueError) as error:
        problem = f"the download does not have the published hash, {known_hash}, and was discarded"
        raise DownloadError(
            f"{url}: {error if isinstance(error, _TransferError) else problem}. Check the "
            f"connection and try again, or fetch the file another way and save it as {target}."
        ) from error


def _fetch_with_retries(url: str, partial: Path, description: str, reporter: Reporter) -> None:
    """Retries a transfer that broke off, but not one that never began: offline fails fast."""
    import requests

    for _ in range(_ATTEMPTS):
        try:
            if _fetch_rest(url, partial, description, reporter):
                return
        except requests.RequestException as error:
            raise _TransferError("the server cannot be reached") from error
    raise _TransferError("the connection keeps breaking")


def _fetch_rest(url: str, partial: Path, description: str, reporter: Reporter) -> bool:
    """Adds what `partial` lacks, and tells whether the transfer reached the end."""
    import requests

    done = partial.stat().st_size if partial.exists() else 0
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={done}-"} if done else {})
    timeout = (CONNECT_SECONDS, READ_SECONDS)
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        if done and response.status_code == requests.codes.range_not_satisfiable:
            partial.unlink()
            return _fetch_rest(url, partial, description, reporter)
        if not response.ok:
            raise _TransferError(f"the server answered {response.status_code}")
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise _TransferError("the server sent a web page in place of the file")
        if response.status_code != requests.codes.partial_content:
            done = 0
        left = int(response.headers.get("Content-Length", 0))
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


@contextmanager
def _quiet(logger: logging.Logger) -> Iterator[None]:
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled
