"""Makes a static table from the input embeddings of a model on the Hugging Face Hub."""

import tempfile
import warnings
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from mek.errors import MekError, MekWarning
from mek.io.download import DownloadError
from mek.reporting import Reporter
from mek.text.tokenizer.subwords import for_words
from mek.vectors import cache
from mek.vectors.hub.files import ENGLISH_TABLES, HubFiles, LocalFiles, ModelFiles, Subfolder
from mek.vectors.hub.weights import read_embeddings
from mek.vectors.table import Table
from mek.vectors.tokenizer_table import (
    translating_tokenizer_errors,
    write_tokenizer_table,
)

if TYPE_CHECKING:
    from tokenizers import Tokenizer

PREFIX = "hf:"

_TOKENIZER = "tokenizer.json"
_STATIC_MODULE = "0_StaticEmbedding"  # where sentence-transformers may put a model2vec model
_BERT_TOKENS = {b"[UNK]", b"[CLS]", b"[SEP]"}
_UNKNOWN_CHARACTERS = "a \U00013000\U00020000"


def load_model(model: str, reporter: Reporter) -> Table:
    """Returns the table of `OWNER/NAME`, `OWNER/NAME@REVISION` or a folder of a model's files."""
    if not model.strip():
        raise MekError(
            f"{PREFIX} must be followed by a model, as in hf:google-bert/bert-base-cased."
        )
    local = Path(model).expanduser()
    if local.is_dir():
        name, identity = PREFIX + local.resolve().name, str(local.resolve())
        paths = [*local.iterdir(), *local.glob(f"{_STATIC_MODULE}/*")]
        stamp = cache.stamp_files(sorted(path for path in paths if path.is_file()))
    else:
        name, identity = PREFIX + model, model
        # Every version has converted these alike, so cached copies stay valid.
        stamp = "" if model in ENGLISH_TABLES else cache.READERS_VERSION

    def write(folder: Path) -> None:
        files: ModelFiles = LocalFiles(local) if local.is_dir() else HubFiles(model)
        if (definition := files.read_json_text(_TOKENIZER)) is None:
            nested = Subfolder(files, _STATIC_MODULE)
            if (definition := nested.read_json_text(_TOKENIZER)) is not None:
                files = nested
        with _naming_tokenizer_file(files, definition):
            tokenizer = _read_tokenizer(files, definition)
            if not local.is_dir():
                reporter.note(
                    f"{name}: fetching its input embeddings. Licence: see the model's page."
                )
            size = max(tokenizer.get_vocab().values(), default=0) + 1
            needed = tokenizer.get_vocab_size(with_added_tokens=False)
            embeddings = read_embeddings(files, needed, size, reporter)
            write_tokenizer_table(folder, tokenizer, embeddings, name)

    entry = cache.entry_for(name, PREFIX + identity)
    try:
        return cache.cached(entry, write, reporter, stamp)
    except DownloadError:
        if (outdated := cache.open_if_current(entry, "")) is None:
            raise
    warnings.warn(
        f"{name} cannot be fetched again, so the copy that an earlier mek converted is used. That "
        "is right, unless the model is model2vec's or sets tokenize_chinese_chars to false.",
        MekWarning,
        stacklevel=3,
    )
    return outdated


def read_tokenizer(files: ModelFiles, splits_chinese: bool = False) -> "Tokenizer":
    """Reads a model's tokeniser. `splits_chinese` overrules `tokenize_chinese_chars`."""
    definition = files.read_json_text(_TOKENIZER)
    with _naming_tokenizer_file(files, definition):
        return _read_tokenizer(files, definition, splits_chinese)


def _read_tokenizer(
    files: ModelFiles, definition: bytes | None, splits_chinese: bool = False
) -> "Tokenizer":
    from tokenizers import Tokenizer

    tokenizer = (
        _assemble_tokenizer(files, splits_chinese)
        if definition is None
        else Tokenizer.from_buffer(definition)
    )
    for_words(tokenizer).encode(
        _UNKNOWN_CHARACTERS
    )  # one with no unknown token would fail in prediction
    return tokenizer


def _assemble_tokenizer(files: ModelFiles, splits_chinese: bool) -> "Tokenizer":
    """Builds the tokeniser of an older BERT or GPT-2 style model, which has no tokenizer.json."""
    from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer

    found = {name: files.read(name) for name in ("vocab.txt", "merges.txt")}
    found["vocab.json"] = files.read_json_text("vocab.json")
    settings = files.read_json("tokenizer_config.json") or {}
    strip_accents = settings.get("strip_accents")
    splits_chinese |= bool(settings.get("tokenize_chinese_chars", True))
    with tempfile.TemporaryDirectory() as scratch:
        paths = {name: Path(scratch, name) for name in found}
        for name, content in found.items():
            paths[name].write_bytes(content or b"")
        if _BERT_TOKENS.issubset(map(bytes.rstrip, (found["vocab.txt"] or b"").split(b"\n"))):
            built = BertWordPieceTokenizer(
                str(paths["vocab.txt"]),
                lowercase=bool(settings.get("do_lower_case", True)),
                handle_chinese_chars=splits_chinese,
                strip_accents=strip_accents if isinstance(strip_accents, bool) else None,
            )
            return Tokenizer.from_str(built.to_str())
        if found["vocab.json"] and found["merges.txt"] and b"</w>" not in found["merges.txt"]:
            byte_level = ByteLevelBPETokenizer(str(paths["vocab.json"]), str(paths["merges.txt"]))
            ids = byte_level.get_vocab().values()
            if max(ids, default=0) > 2 * len(ids):  # `to_str` would list every id in the gaps
                raise files.damaged("vocab.json", "has ids far beyond its number of subwords")
            return Tokenizer.from_str(byte_level.to_str())
    raise files.missing(_TOKENIZER)


def _naming_tokenizer_file(
    files: ModelFiles, definition: bytes | None
) -> AbstractContextManager[None]:
    file = "vocab.*" if definition is None else _TOKENIZER
    return translating_tokenizer_errors(partial(files.damaged, file))
