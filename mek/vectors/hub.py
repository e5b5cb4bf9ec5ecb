"""Makes a static table from the input embeddings of a model on the Hugging Face Hub."""

import json
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mek.errors import MekError, file_error
from mek.reporting import Reporter
from mek.vectors import cache, storage
from mek.vectors.hub_files import HubFiles, LocalFiles, ModelFiles
from mek.vectors.table import Table
from mek.vectors.tokenizer_table import write_tokenizer_table

if TYPE_CHECKING:
    from tokenizers import Tokenizer

PREFIX = "hf:"

_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_MAX_HEADER_BYTES = 100_000_000  # the safetensors format's own limit
_STORED_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}
_EMBEDDING_NAMES = (  # how the tensor's name ends, likeliest first
    "word_embeddings.weight",
    "shared.weight",
    "embed_tokens.weight",
    "wte.weight",
    "tok_embeddings.weight",
    "embed_in.weight",
    "token_embedding.weight",
    "word_embedding.weight",
    "embeddings.weight",
    "embedding.weight",
    "embeddings",
)


def load_model(model: str, reporter: Reporter) -> Table:
    """Returns the table of `OWNER/NAME`, `OWNER/NAME@REVISION` or a folder of a model's files."""
    if not model.strip():
        raise MekError(
            f"{PREFIX} must be followed by a model, as in hf:google-bert/bert-base-cased."
        )
    local = Path(model).expanduser()
    if local.is_dir():
        name, identity = PREFIX + local.resolve().name, str(local.resolve())
        stamp = cache.stamp_files(sorted(path for path in local.iterdir() if path.is_file()))
    else:
        name, identity, stamp = PREFIX + model, model, ""

    def write(folder: Path) -> None:
        files = LocalFiles(local) if local.is_dir() else HubFiles(model)
        tokenizer = _read_tokenizer(files)
        if isinstance(files, HubFiles):
            reporter.note(f"{name}: fetching its input embeddings. Licence: see the model's page.")
        size = max(tokenizer.get_vocab().values(), default=0) + 1
        needed = tokenizer.get_vocab_size(with_added_tokens=False)
        embeddings = _read_embeddings(files, needed, size, reporter)
        write_tokenizer_table(folder, tokenizer, embeddings, name)

    return cache.cached(cache.entry_for(name, PREFIX + identity), write, reporter, stamp)


def _read_tokenizer(files: ModelFiles) -> "Tokenizer":
    from tokenizers import Tokenizer

    if (definition := files.read("tokenizer.json")) is None:
        return _assemble_tokenizer(files)
    try:
        return Tokenizer.from_buffer(definition)
    except ValueError as error:
        raise _damaged(files, "tokenizer.json", f"cannot be read ({error})") from None


def _assemble_tokenizer(files: ModelFiles) -> "Tokenizer":
    """Builds the tokeniser of an older BERT or GPT-2 style model, which has no tokenizer.json."""
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer

    found = {name: files.read(name) for name in ("vocab.txt", "vocab.json", "merges.txt")}
    settings = _read_json(files, "tokenizer_config.json") or {}
    with tempfile.TemporaryDirectory() as scratch:
        paths = {name: Path(scratch, name) for name in found}
        for name, content in found.items():
            paths[name].write_bytes(content or b"")
        if found["vocab.txt"] and b"[UNK]" in found["vocab.txt"]:
            built = BertWordPieceTokenizer(
                str(paths["vocab.txt"]),
                lowercase=settings.get("do_lower_case", True),
                strip_accents=settings.get("strip_accents"),
            )
            return Tokenizer.from_str(built.to_str())
        if found["vocab.json"] and found["merges.txt"] and b"</w>" not in found["merges.txt"]:
            byte_level = ByteLevelBPETokenizer(str(paths["vocab.json"]), str(paths["merges.txt"]))
            return Tokenizer.from_str(byte_level.to_str())
    raise files.lacks("tokenizer.json")


def _read_embeddings(files: ModelFiles, needed: int, size: int, reporter: Reporter) -> np.ndarray:
    """Returns float32 `(size, dim)`, of which the model must supply the first `needed` rows."""
    file, start, tensor = _locate_embeddings(files)
    if tensor["dtype"] not in _STORED_TYPES or len(tensor["shape"]) != 2:
        problem = f"its embeddings are {tensor['dtype']} {tensor['shape']}, not a matrix of floats"
        raise file_error(files.describe(file), problem, "Choose a model that is not quantised")
    rows, dim = min(tensor["shape"][0], size), tensor["shape"][1]
    if rows < needed or not 0 < dim <= storage.MAX_DIM:
        problem = f"has {rows:,} x {dim:,} embeddings for a tokeniser of {needed:,} subwords"
        raise file_error(files.describe(file), problem, "Use the model's own tokeniser")

    stored = np.empty((rows, dim), _STORED_TYPES[tensor["dtype"]])
    buffer, filled = stored.reshape(-1).view(np.uint8), 0
    with reporter.task(f"Reading {files.describe(file)}", stored.nbytes) as advance:
        for chunk in files.stream(file, start + tensor["data_offsets"][0], stored.nbytes):
            buffer[filled : filled + len(chunk)] = np.frombuffer(chunk, np.uint8)
            filled += len(chunk)
            advance(len(chunk))
    if filled < stored.nbytes:
        raise _damaged(files, file, "is cut short")

    embeddings = np.empty((size, dim), np.float32)
    if tensor["dtype"] == "BF16":  # the high half of a float32
        np.left_shift(stored, 16, out=embeddings[:rows].view(np.uint32), dtype=np.uint32)
    else:
        embeddings[:rows] = stored
    if not np.isfinite(embeddings[:rows]).all():
        raise _damaged(files, file, "holds embeddings that are NaN or infinite")
    embeddings[rows:] = embeddings[:rows].mean(axis=0)  # added tokens that the model never learnt
    return embeddings


def _locate_embeddings(files: ModelFiles) -> tuple[str, int, dict[str, Any]]:
    """Returns the file that holds the tensor, where its data section starts, and the entry."""
    file = _WEIGHTS
    if (header := _read_header(files, file)) is None:
        if (shards := _read_json(files, _SHARD_INDEX)) is None:
            raise files.lacks(_WEIGHTS)
        weight_map = shards.get("weight_map", {})
        file = weight_map[_embedding_name(files, _SHARD_INDEX, list(weight_map))]
        if (header := _read_header(files, file)) is None:
            raise files.lacks(file)
    start, tensors = header
    return file, start, tensors[_embedding_name(files, file, list(tensors))]


def _embedding_name(files: ModelFiles, file: str, names: list[str]) -> str:
    for ending in _EMBEDDING_NAMES:
        if matches := [name for name in names if f".{name}".endswith(f".{ending}")]:
            return min(matches, key=lambda name: ("decoder" in name, name))
    raise file_error(files.describe(file), "has no input embeddings", "Choose a model of text")


def _read_header(files: ModelFiles, file: str) -> tuple[int, dict[str, Any]] | None:
    """Returns where a safetensors file's data starts, and its tensors; None if it is absent."""
    if (prefix := files.read(file, 0, 8)) is None:
        return None
    length = int.from_bytes(prefix, "little")
    if not 0 < length <= _MAX_HEADER_BYTES:
        raise _damaged(files, file, "is not a safetensors file; it may be a Git LFS pointer")
    return 8 + length, _parse_json(files, file, files.read(file, 8, length) or b"")


def _read_json(files: ModelFiles, file: str) -> dict[str, Any] | None:
    content = files.read(file)
    return None if content is None else _parse_json(files, file, content)


def _parse_json(files: ModelFiles, file: str, content: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(content))
    except (ValueError, TypeError):
        raise _damaged(files, file, "is cut short or damaged") from None


def _damaged(files: ModelFiles, file: str, problem: str) -> MekError:
    return file_error(files.describe(file), problem, "Download the model again")
