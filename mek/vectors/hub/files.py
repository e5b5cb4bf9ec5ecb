"""Reads parts of a model's files, from a folder or from the Hugging Face Hub."""

import abc
import codecs
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mek.errors import MekError, file_error
from mek.io import download, limits
from mek.io.download import DownloadError

ENGLISH_TABLES = {
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "distilbert/distilgpt2": "2290a62682d06624634c1f46a6ad5be0f47f38aa",
}
# The models that mek uses unasked. A change on the hub must not change what a default run gives.
PINNED_COMMITS = ENGLISH_TABLES | {
    "google-bert/bert-base-cased": "cd5ef92a9fb2f889e972770a36d4ed042daf221e",
    "google-bert/bert-base-multilingual-cased": "3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    "intfloat/e5-small-v2": "ffb93f3bd4047442299a41ebb6fa998a38507c52",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}

_CHUNK_BYTES = 1 << 20
_TO_THE_END = sys.maxsize


class ModelFiles(abc.ABC):
    """The files of one model."""

    @abc.abstractmethod
    def stream(self, file: str, start: int, length: int) -> Iterator[bytes]:
        """Yields up to `length` bytes of a file, or raises FileNotFoundError."""

    @abc.abstractmethod
    def describe(self, file: str) -> str:
        """Names a file for a message."""

    def read(self, file: str, start: int = 0, length: int = _TO_THE_END) -> bytes | None:
        """Returns a file or a part of it, or None if the model has no such file."""
        data = bytearray()
        try:
            for chunk in self.stream(file, start, length):
                data += chunk
                if len(data) > limits.MOST_JSON_BYTES:
                    raise self.damaged(file, f"is larger than {limits.MOST_JSON_BYTES >> 20} MB")
        except FileNotFoundError:
            return None
        return bytes(data)

    def read_json_text(self, file: str) -> bytes | None:
        if (content := self.read(file)) is not None:
            limits.check_json(self.describe(file), content)
        return content and content.removeprefix(codecs.BOM_UTF8)

    def read_json(self, file: str) -> dict[str, Any] | None:
        content = self.read(file)
        return None if content is None else self.parse_json(file, content)

    def parse_json(self, file: str, content: bytes) -> dict[str, Any]:
        limits.check_json(self.describe(file), content)
        with suppress(ValueError):
            if isinstance(value := json.loads(content.decode("utf-8-sig")), dict):
                return value
        raise self.damaged(file, "is cut short or damaged")

    def damaged(self, file: str, problem: str) -> MekError:
        return file_error(self.describe(file), problem, "Download the model again")

    def missing(self, file: str) -> MekError:
        remedy = "Check the model's name; it needs a tokenizer.json and weights as safetensors"
        return file_error(self.describe(file), "there is no such file", remedy)


class LocalFiles(ModelFiles):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def stream(self, file: str, start: int, length: int) -> Iterator[bytes]:
        return _stream_file(self._folder / file, start, length)

    def describe(self, file: str) -> str:
        return str(self._folder / file)


class Subfolder(ModelFiles):
    def __init__(self, files: ModelFiles, name: str) -> None:
        self._files, self._name = files, name

    def stream(self, file: str, start: int, length: int) -> Iterator[bytes]:
        return self._files.stream(f"{self._name}/{file}", start, length)

    def describe(self, file: str) -> str:
        return self._files.describe(f"{self._name}/{file}")


class HubFiles(ModelFiles):
    """Fetches only the bytes asked for, unless the hub client's own cache has the file.

    All files come from one commit: the hub's current one or, if the hub fails, the cached one.
    The client's own downloads would fetch every weight, and its file system needs the hub's API,
    which has a lower rate limit. So this sends its own range requests through the client.
    """

    def __init__(self, model: str, prefix: str = "hf:") -> None:
        from huggingface_hub.utils import HFValidationError, validate_repo_id

        self._name, self._prefix = prefix + model, prefix
        self.repository, _, revision = model.partition("@")
        self.revision = revision or PINNED_COMMITS.get(model, "main")
        self._commit: str | None = None
        self._has_answered = False
        try:
            validate_repo_id(self.repository)
        except HFValidationError:
            problem = "is neither a folder nor the name of a hub model"
            remedy = f"Write {prefix}OWNER/NAME or {prefix}FOLDER"
            raise file_error(self._name, problem, remedy) from None

    def describe(self, file: str) -> str:
        return f"{self._name}/{file}"

    def missing(self, file: str) -> MekError:
        return DownloadError(str(super().missing(file)))

    def stream(self, file: str, start: int, length: int) -> Iterator[bytes]:
        if self._commit is None and (cached := self._in_cache(file)) is not None:
            self._ask_for_commit(file)
            if self._commit is None and isinstance(cached, str):
                self._commit = Path(cached).parents[file.count("/")].name  # snapshots/COMMIT/FILE
        if (cached := self._in_cache(file)) is None:
            return self._fetch(file, start, min(start + length, _TO_THE_END))
        if isinstance(cached, str):
            return _stream_file(Path(cached), start, length)
        raise FileNotFoundError(file)

    def _in_cache(self, file: str) -> object:
        """Returns a path, None, or the client's record that the model has no such file."""
        from huggingface_hub import try_to_load_from_cache

        revision = self._commit or self.revision
        return try_to_load_from_cache(self.repository, file, revision=revision)

    def _ask_for_commit(self, file: str) -> None:
        """Asks for one byte, since every response names its commit. A busy hub is not awaited."""
        from huggingface_hub import errors

        failures = (FileNotFoundError, DownloadError, errors.HTTPError)
        with suppress(*failures), self._request(file, 0, 1, retries=0):
            pass

    def _fetch(self, file: str, start: int, end: int) -> Iterator[bytes]:
        from huggingface_hub import errors

        attempts = download.attempts(lambda: start)
        for _ in attempts:
            try:
                with self._request(file, start, end, download.RETRIES) as response:
                    skip = 0 if response.status_code == 206 else start  # it may ignore the range
                    for chunk in _slice(response.iter_bytes(), skip, end - start):
                        start += len(chunk)
                        yield chunk
                    return
            except errors.HTTPError as error:
                if not self._has_answered:  # so that it fails at once without a network
                    explained = download.explain_connection_error(error, "SSL_CERT_FILE")
                    raise self._failure(*explained) from error
        raise self._failure("the connection keeps breaking", "Try again later")

    @contextmanager
    def _request(self, file: str, start: int, end: int, retries: int) -> Iterator[Any]:
        """Yields a good response. The client waits out a rate limit, and logs that it does."""
        from huggingface_hub import constants, errors, hf_hub_url, utils

        headers = utils.build_hf_headers(library_name="mek") | {"Accept-Encoding": "identity"}
        if start or end < _TO_THE_END:
            headers["Range"] = f"bytes={start}-{end - 1 if end < _TO_THE_END else ''}"
        patience = max(download.READ_SECONDS, constants.HF_HUB_DOWNLOAD_TIMEOUT)
        try:
            utils.get_session()
        except (ImportError, ValueError, OSError) as error:
            problem = f"the network settings cannot be used ({error})"
            raise self._failure(
                problem, "Check ALL_PROXY, HTTPS_PROXY and SSL_CERT_FILE"
            ) from error
        try:
            with utils.http_stream_backoff(
                "GET",
                hf_hub_url(self.repository, file, revision=self._commit or self.revision),
                headers=headers,
                timeout=(download.CONNECT_SECONDS, patience, patience, patience),
                follow_redirects=True,
                max_retries=retries,
                retry_on_status_codes=download.BUSY_STATUSES,
                retry_on_exceptions=(),  # `_fetch` resumes a broken transfer
            ) as response:
                self._has_answered = True
                for hop in (*response.history, response):
                    self._commit = self._commit or hop.headers.get("X-Repo-Commit")
                if not response.is_success:
                    utils.hf_raise_for_status(response)
                if response.headers.get("Content-Type", "").startswith("text/html"):
                    problem = "a web page came in place of its files"
                    raise self._failure(problem, "Check the connection")
                yield response
        except errors.OfflineModeIsEnabled as error:
            raise self._failure("HF_HUB_OFFLINE is set", "Unset it") from error
        except errors.HfHubHTTPError as error:
            raise self._explain_refusal(error, file) from error

    def _explain_refusal(self, error: Any, file: str) -> Exception:
        from huggingface_hub import errors

        status = error.response.status_code
        if isinstance(error, errors.RevisionNotFoundError):
            problem = f"the model has no revision {self.revision}"
            return self._failure(problem, "Name one of its branches, tags or commits after the @")
        if status in (401, 403) or isinstance(error, errors.RepositoryNotFoundError):
            problem = f"the hub answered {status}: the model is private, gated or does not exist"
            return self._failure(problem, "Check its name, and run `hf auth login` if it is gated")
        if status == 404:
            return FileNotFoundError(file)
        return self._failure(f"the hub answered {status}", "Try again later")

    def _failure(self, problem: str, remedy: str) -> DownloadError:
        return DownloadError(
            f"{self._name} is not in the cache, and {problem}. "
            f"{remedy}, or give a copy of the model as {self._prefix}FOLDER."
        )


def _stream_file(path: Path, start: int, length: int) -> Iterator[bytes]:
    if not os.path.isfile(path):  # noqa: PTH113 (unlike Path's, it takes any name)
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        file.seek(min(start, path.stat().st_size))
        yield from _slice(iter(lambda: file.read(_CHUNK_BYTES), b""), 0, length)


def _slice(chunks: Iterable[bytes], skip: int, length: int) -> Iterator[bytes]:
    for chunk in chunks:
        part = chunk[skip:][:length]
        skip, length = max(0, skip - len(chunk)), length - len(part)
        yield part
        if not length:
            return
