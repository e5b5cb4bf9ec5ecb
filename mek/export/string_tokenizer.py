"""A Hugging Face tokeniser in stock TensorFlow operations, for single words."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import tensorflow as tf
from tokenizers import Tokenizer

from mek.export import string_subwords
from mek.export.plain_spellings import characters
from mek.export.string_ops import CUT, Respelling, constant, cut, hash_table, owners_of
from mek.text.tokenizer.subwords import WordSplitter

_MODELS: dict[str, Any] = {
    "WordPiece": string_subwords.WordPiece,
    "Unigram": string_subwords.Unigram,
    "BPE": string_subwords.BPE,
}
_SPACE = r"\s\v\x{85}\pZ"  # RE2's \s alone is ASCII
_PUNCTUATION = r"[\pP[:punct:]]"
_GPT2_PARTS = rf"'(?:[stmd]|re|ve|ll)| ?\pL+| ?\pN+| ?[^{_SPACE}\pL\pN]+|[{_SPACE}]+"
_MOST_MISMATCHES = 0.01


class UnsupportedTokenizerError(Exception):
    """The graph would not split words as the tokeniser does."""


class StringTokenizer(tf.Module):
    """Takes a vector of words. It returns their subwords' ids, and the word that each is from."""

    def __init__(self, definition: Mapping[str, Any], prefix: str, sample: list[str]) -> None:
        """Checks the graph against the real tokeniser on a sample of words."""
        super().__init__()
        if (kind := definition["model"]["type"]) not in _MODELS:
            raise UnsupportedTokenizerError
        splitter = WordSplitter(Tokenizer.from_str(json.dumps(definition)), prefix)
        self._prefix, changes = _probe_normalizer(splitter.tokenizer, prefix)
        self._normalize = Respelling(changes)
        self._steps = json.dumps(list(_steps(definition["pre_tokenizer"])))  # a list gets tracked
        self._printable_bytes = _printable_bytes()
        try:
            self._model = _MODELS[kind](definition["model"])
            ids, owners = self(constant(sample))
        except (KeyError, tf.errors.InvalidArgumentError):  # as from a pattern that RE2 refuses
            raise UnsupportedTokenizerError from None
        found = tf.RaggedTensor.from_value_rowids(ids, owners, len(sample)).to_list()
        pairs = zip(found, splitter(sample), strict=True)
        mismatches = sum(sorted(one) != sorted(other) for one, other in pairs)
        if mismatches > _MOST_MISMATCHES * len(found):
            raise UnsupportedTokenizerError

    def __call__(self, words: tf.Tensor) -> string_subwords.Pieces:
        parts, owners = self._prefix + self._normalize(words), tf.range(tf.size(words))
        for step in json.loads(self._steps):
            split = self._pre_tokenize(step, parts)
            parts, owners = split.values, tf.gather(owners, owners_of(split))
        ids, part_of_id = self._model(parts)
        return ids, tf.gather(owners, part_of_id)

    def _pre_tokenize(self, step: dict[str, Any], parts: tf.Tensor) -> tf.RaggedTensor:
        match step:
            case {"type": "WhitespaceSplit"}:
                return cut(parts, f"[{_SPACE}]+", CUT)
            case {"type": "Punctuation", "behavior": "Isolated"}:
                return cut(parts, _PUNCTUATION)
            case {"type": "Digits", "individual_digits": each}:
                return cut(parts, r"\pN" if each else r"\pN+")
            case {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": pattern}}:
                # RE2 cannot look ahead, and this choice only bears on runs of spaces.
                return cut(parts, pattern.replace(r"|\s+(?!\S)", ""))
            case {"type": "Metaspace", "replacement": mark}:
                parts = tf.strings.regex_replace(parts, " ", mark)
                if step["prepend_scheme"] != "never":
                    parts = tf.strings.regex_replace(parts, f"^{mark}?", mark, replace_global=False)
                return cut(parts, mark, CUT * step["split"] + mark)
            case {"type": "ByteLevel"}:
                if step["add_prefix_space"]:
                    parts = tf.strings.regex_replace(parts, "^ ?", " ", replace_global=False)
                split = cut(parts, _GPT2_PARTS if step["use_regex"] else "(?s).+")
                spelt = self._printable_bytes.lookup
                letters = tf.ragged.map_flat_values(spelt, tf.strings.bytes_split(split.values))
                return split.with_values(tf.strings.reduce_join(letters, axis=1))
        raise UnsupportedTokenizerError


def _steps(step: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    match step:
        case {"type": "Sequence", "pretokenizers": steps}:
            for one in steps:
                yield from _steps(one)
        case {"type": "BertPreTokenizer"}:
            yield from (
                {"type": "WhitespaceSplit"},
                {"type": "Punctuation", "behavior": "Isolated"},
            )
        case dict():
            yield step


def _probe_normalizer(tokenizer: Tokenizer, prefix: str) -> tuple[str, dict[str, str]]:
    """Returns what comes to stand before a word, and what each character that changes becomes."""
    if tokenizer.normalizer is None:
        return prefix, {}
    normalize = tokenizer.normalizer.normalize_str
    lead = normalize(f"{prefix}0")[:-1]
    probes = ((one, normalize(f"{prefix}0{one}0")[len(lead) + 1 : -1]) for one in characters())
    return lead, {old: new for old, new in probes if new != old}


def _printable_bytes() -> tf.lookup.StaticHashTable:
    """Spells a byte as its Latin-1 character or, if that is blank, as one from U+0100 on."""
    blank = [byte for byte in range(256) if not chr(byte).isprintable() or byte == ord(" ")]
    letters = [chr(256 + blank.index(byte) if byte in blank else byte) for byte in range(256)]
    return hash_table(tf.constant([bytes([byte]) for byte in range(256)]), constant(letters), "")
