"""Tables that split a word with a language model's tokeniser, and average the pieces."""

import copy
import dataclasses
import functools
import itertools
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from mek.text.tokenizer.subwords import WordSplitter
from mek.vectors import storage
from mek.vectors.index import WordIndex, encode
from mek.vectors.pooling import mean_rows
from mek.vectors.table import TYPICAL_WORDS, Keep, Table

if TYPE_CHECKING:
    from tokenizers import Tokenizer

_TOKENIZER = "tokenizer.json"
_PARSING = threading.Lock()  # or each of a first call's threads would parse a copy of its own


class TokenizerTable(Table):
    """Gives any word the mean of its subwords' centred vectors, split as it is in mid-sentence."""

    KIND = "tokenizer"
    covers_every_word = True

    def __init__(
        self, manifest: storage.Manifest, index: WordIndex, rows: np.ndarray, folder: Path
    ) -> None:
        super().__init__(manifest, index, rows)
        self._prefix: str = manifest.options["prefix"]
        self._definition = storage.map_file(folder / _TOKENIZER, manifest.options["tokenizer_size"])
        self._path = folder / _TOKENIZER
        self._splitter: WordSplitter | None = None  # a large tokeniser takes a second to parse

    @property
    def definition(self) -> bytes:
        """The tokeniser's JSON."""
        return self._definition[:]

    def restricted(self, definition: bytes, ids: list[int], has: Callable[[str], bool]) -> Self:
        """Returns a copy in memory, of only these subwords and of the words that it `has`."""
        table = copy.copy(self)
        table._definition, table._rows, table._splitter = definition, self._rows[ids], None
        table._index = WordIndex.build([encode(word) for word in self.words() if has(word)])
        options = self._manifest.options | {"tokenizer_size": len(definition)}
        table._manifest = dataclasses.replace(self._manifest, options=options)
        return table

    def contains(self, words: Sequence[str]) -> np.ndarray:
        return np.ones(len(words), bool)

    def knows(self, words: Sequence[str]) -> np.ndarray:
        """False for a word with an unknown token or a stray byte, or split into single letters."""
        pieces, tokenizer = self._split(words), self._parsed_splitter().tokenizer
        used = sorted(set(itertools.chain.from_iterable(pieces)))
        texts = tokenizer.decode_batch([[id_] for id_ in used], skip_special_tokens=False)
        text_of = dict(zip(used, map(str.strip, texts), strict=True))
        unknown = getattr(tokenizer.model, "unk_token", "<unk>")  # a Unigram model hides its own
        spellings = ([text_of[id_] for id_ in ids if text_of[id_]] for ids in pieces)
        return np.fromiter((_is_known(one, unknown) for one in spellings), bool, len(words))

    def lookup(self, words: Sequence[str]) -> np.ndarray:
        pieces = self._split(words)
        ids = list(itertools.chain.from_iterable(pieces))
        if ids and max(ids) >= len(self._rows):
            raise storage.damaged(self._path, "has more subwords than the table has rows")
        counts = np.array(list(map(len, pieces)), np.int64)
        return mean_rows(self._rows, np.array(ids, np.int32), counts)

    def _split(self, words: Sequence[str]) -> list[list[int]]:
        with translating_tokenizer_errors(functools.partial(storage.damaged, self._path)):
            return self._parsed_splitter()(words)

    def _parsed_splitter(self) -> WordSplitter:
        if self._splitter is None:
            from tokenizers import Tokenizer

            with _PARSING:
                self._splitter = self._splitter or WordSplitter(
                    Tokenizer.from_buffer(self.definition), self._prefix
                )
        return self._splitter

    def _write(self, folder: Path, dtype: str, keep: Keep | None) -> tuple[int, int]:
        (folder / _TOKENIZER).write_bytes(self._definition)
        return super()._write(folder, dtype, keep)


def write_tokenizer_table(
    folder: Path, tokenizer: "Tokenizer", embeddings: np.ndarray, name: str
) -> None:
    """Writes a table from a tokeniser and its float32 input embeddings, one row an id."""
    splitter = WordSplitter(tokenizer)
    centre = embeddings.mean(axis=0, dtype=np.float64).astype(np.float32)
    storage.write_rows(folder, (chunk - centre for chunk in storage.chunks(embeddings)))
    words = _whole_words(splitter, len(embeddings))
    WordIndex.build([encode(word) for word in words]).write(folder)
    typical = np.array(list(words.values())[:TYPICAL_WORDS] or range(len(embeddings)))
    batches = np.split(typical, range(1024, len(typical), 1024))
    size = (folder / _TOKENIZER).write_bytes(tokenizer.to_str().encode())
    storage.Manifest(
        kind=TokenizerTable.KIND,
        name=name,
        format=f"{type(tokenizer.model).__name__} input embeddings",
        words=len(words),
        rows=len(embeddings),
        dim=embeddings.shape[1],
        std=storage.std(embeddings[batch] - centre for batch in batches),
        options={"prefix": splitter.prefix, "tokenizer_size": size},
    ).write(folder)


@contextmanager
def translating_tokenizer_errors(make_error: Callable[[str], Exception]) -> Iterator[None]:
    """For a faulty file, the tokenizers library raises plain `Exception`, or even panics."""
    try:
        yield
    except BaseException as error:
        if type(error) in (Exception, ValueError) or type(error).__name__ == "PanicException":
            raise make_error(f"cannot be read ({error})") from None
        raise


def _is_known(pieces: list[str], unknown: str | None) -> bool:
    """A piece that is only part of a character decodes to U+FFFD."""
    if not pieces or unknown in pieces or "\ufffd" in "".join(pieces):
        return False
    letters = sum(_is_letter(piece.removeprefix("##")) for piece in pieces)
    return letters < 2 or 3 * letters <= 2 * len(pieces)


def _is_letter(piece: str) -> bool:
    """A Chinese character or a Korean syllable is no letter, since it has meaning alone."""
    is_one = len(piece) == 1 and piece.isalpha()
    return is_one and not unicodedata.name(piece, "").startswith(("CJK", "HANGUL SYLLABLE"))


def _whole_words(splitter: WordSplitter, size: int) -> dict[str, int]:
    """Maps each word that is a single subword to its id."""
    texts = list(map(str.strip, splitter.tokenizer.decode_batch([[id_] for id_ in range(size)])))
    pieces = splitter(texts)
    return {text: id_ for id_, text in enumerate(texts) if pieces[id_] == [id_]}
