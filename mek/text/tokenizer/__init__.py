"""Splits raw text into tokens, in the style of a training corpus, and keeps their offsets."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from mek import native
from mek.errors import MekError
from mek.text.plain import is_plain, plain_text, spans_in_original
from mek.text.tokenizer import token_style, unspaced

__all__ = ["Tokenizer", "split_on_spaces"]

SplitWithOffsets = tuple[list[str], Sequence[int], Sequence[int]]  # tokens, starts and ends

_BETWEEN_SPACES = re.compile(r"[^ \t\r\n\f\v]+")


def split_on_spaces(text: str) -> list[tuple[int, int]]:
    """Returns the offsets of text that is tokenised already. No-break spaces stay in tokens."""
    return [match.span() for match in _BETWEEN_SPACES.finditer(text)]


def words_between_spaces(text: str) -> list[str]:
    """Returns the tokens that `split_on_spaces` finds."""
    return _BETWEEN_SPACES.findall(text)


def at_offsets(text: str, offsets: list[tuple[int, int]]) -> SplitWithOffsets:
    starts, ends = zip(*offsets, strict=True) if offsets else ((), ())
    return [text[start:end] for start, end in offsets], starts, ends


@dataclass(frozen=True)
class Tokenizer:
    """A rule-based tokeniser whose few choices can be learnt from tokenised text.

    The defaults are close to the Penn Treebank's, and leave text in that style as it is.
    White space, control characters and `<br>` tags separate tokens. Text is split as its plain
    form would be, whatever HTML entities, full-width letters or invisible characters it has.

    >>> Tokenizer().split("Dr. Ito didn't pay $3.50 :(")
    ['Dr.', 'Ito', 'did', "n't", 'pay', '$', '3.50', ':(']

    Attributes:
        clitics: Endings that are split from their word.
        fused_words: Words that are split in two, written with a space: "gon na".
        abbreviations: Words, in lower case, that keep their full stop.
        split_hyphens: Whether `well-known` is three tokens.
        hyphen_prefixes: Beginnings, such as the "e" of `e-mail`, that keep their hyphen even so.
        split_slashes: Whether `and/or` is three tokens.
        split_currency: Whether `$5` is two tokens.
        split_percent: Whether `5%` is two tokens.
        split_units: Whether `5pm` and `10kg` are two tokens.
        split_hashtags: Whether `#win` is two tokens.
        split_mentions: Whether `@ana` is two tokens.
        split_urls: Whether web and e-mail addresses are split at their punctuation.
        split_repeats: Whether `?!!` is three tokens.
        split_ideographs: Whether each Chinese character is a token.
        split_ordinals: Whether the `3.` of `am 3. Mai` is two tokens.
        split_unspaced: Whether each character of Chinese, Japanese or Thai is a token.
        split_characters: Whether every character is, in any script.
        gap_features: With `split_unspaced`, those of the model that joins characters into words.
        gap_weights: The weight of each.
    """

    clitics: tuple[str, ...] = token_style.CLITICS
    fused_words: tuple[str, ...] = ()
    abbreviations: tuple[str, ...] = token_style.ABBREVIATIONS
    split_hyphens: bool = False
    hyphen_prefixes: tuple[str, ...] = ()
    split_slashes: bool = True
    split_currency: bool = True
    split_percent: bool = True
    split_units: bool = False
    split_hashtags: bool = False
    split_mentions: bool = False
    split_urls: bool = False
    split_repeats: bool = False
    split_ideographs: bool = True
    split_ordinals: bool = True
    split_unspaced: bool = False
    split_characters: bool = False
    gap_features: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    gap_weights: tuple[int, ...] = dataclasses.field(default=(), repr=False)

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Returns each token's start and end in `text`, in code points, the end excluded."""
        plain = plain_text(text)
        spans = [match.span() for match in self._pattern.finditer(plain, concurrent=False)]
        if self.gap_features:
            spans = unspaced.join_words(plain, spans, self._gap_weights)
        return spans if plain == text else spans_in_original(text, spans)

    def split(self, text: str) -> list[str]:
        """Returns the tokens themselves, as they are written."""
        if is_plain(text):
            return self._pattern.findall(text, concurrent=False)
        return [text[start:end] for start, end in self.spans(text)]

    def split_with_offsets(self, text: str) -> SplitWithOffsets:
        """Returns what `split` and `spans` do, in less time."""
        if "<" in text or not (is_plain(text) and native.compiled()):
            return at_offsets(text, self.spans(text))
        # Only white space is left between these tokens, so each is where it is first found.
        tokens = self._pattern.findall(text, concurrent=False)
        return tokens, *native.compiled().locate(text, tokens)

    @classmethod
    def fit(cls, token_sequences: Iterable[Sequence[str]]) -> "Tokenizer":
        """Learns how some tokenised sentences were split. Without evidence, a default stays."""
        sentences = list(token_sequences)
        style = token_style.learn_style(sentences)
        characters = cls(**style, split_unspaced=True).spans
        return cls(**style, **unspaced.learn_splitting(sentences, characters))

    def join(self, tokens: list[str]) -> tuple[str, list[int], list[int]]:
        """Returns a text that has these tokens, and each one's start and end in it."""
        if self.split_characters:
            return unspaced.join_tokens(tokens, lambda *_: False)
        if self.split_unspaced:
            return unspaced.join_tokens(tokens)
        text, starts, ends, at = " ".join(tokens), [], [], 0
        for token in tokens:
            starts.append(at)
            ends.append(at := at + len(token))
            at += 1
        return text, starts, ends

    def to_config(self) -> dict[str, Any]:
        """Returns the settings as JSON values."""
        settings = dataclasses.asdict(self).items()
        return {name: list(v) if isinstance(v, tuple) else v for name, v in settings}

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> "Tokenizer":
        """Undoes `to_config`."""
        if unknown := set(config) - {field.name for field in dataclasses.fields(cls)}:
            raise MekError(
                f"`config` has tokeniser settings that this version lacks: {sorted(unknown)}. "
                "Upgrade mek."
            )
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in config.items()
        }
        return cls(**settings)

    @functools.cached_property
    def _gap_weights(self) -> dict[str, int]:
        return dict(zip(self.gap_features, self.gap_weights, strict=False))

    @functools.cached_property
    def _pattern(self) -> "regex.Pattern[str]":
        if self.split_characters:
            return regex.compile(rf"{_LINE_BREAK_TAG}|[^{_GAP}][{_JOINING}]*+", regex.V1)
        # The first rule that matches wins. Time stays linear because a rule either takes what
        # it has scanned, or gives up within a bounded distance or within one word.
        rules = "|".join([*_web_rules(self), *_word_rules(self), *_symbol_rules(self)])
        if self.split_unspaced:
            character = rf"[{unspaced.SCRIPTS}][{_JOINING}\u0e33\u0eb3]*+"
            rules = f"{character}|{rules.replace(_UNSPACED, unspaced.SCRIPTS)}"
        pattern = rf" ?+\K(?:{_fast_path(self)}|(?![{_GAP}])(?:{rules}))"
        return regex.compile(pattern, regex.V1 | regex.UNICODE)


_GAP = r"\s\p{Cc}\u200b\ufeff"
_JOINING = r"\p{M}\u200c\u200d\u00ad"  # marks and invisible joiners stay with what they follow
_UNSPACED = unspaced.IDEOGRAPHS_AND_KANA
_LINE_BREAK_TAG = r"<[bB][rR] ?/?>(*SKIP)(*FAIL)"
_WORD = rf"[[\p{{L}}\p{{N}}_{_JOINING}]--[{_UNSPACED}]]"
_END = rf"(?!{_WORD})"
_APOSTROPHE = "['`]"
_NEXT_WORD = r"(?=[^\S\r\n]*+(?:\r\n?|\n)?+[^\S\r\n]*+(?<=\s)\S)"  # perhaps on a wrapped line
_ENDINGS = "com|org|net|edu|gov|info|io|co|uk|de|fr|ca|au|ly|html?|pdf|docx?|xlsx?|txt|jpg|png"
_EMOTICON = r"[:;=][-'^]?(?:\)++|\(++|[DPpO/\]\[|](?![\w/]))|</?3++(?!\d)|-_++-|\^_*+\^"


def _any_of(words: Iterable[str]) -> str:
    """Matches one of some words in any case and with any apostrophe."""
    escaped = [regex.escape(word).replace("'", _APOSTROPHE) for word in words]
    return f"(?i-f:{'|'.join(escaped)})" if escaped else "(?!)"


def _fast_path(style: Tokenizer) -> str:
    """Fast path: one pattern that matches ordinary words, numbers and punctuation."""
    word = r"[A-Za-z]++(?![^ \n,!?)\";])"
    if style.fused_words:  # leave these to the rules
        fused = [pair.replace(" ", "") for pair in style.fused_words]
        before, last = ("".join(form[i] + form[i].upper() for form in fused) for i in (-2, -1))
        ending = f"[{regex.escape(before)}][{regex.escape(last)}]"  # far cheaper to rule out
        word += f"(?:(?<!{ending})|(?<!{_any_of(fused)}))"
    return rf"{word}|[,.)\"](?![^ \n])|[(\"](?=[A-Za-z0-9])|[0-9]++(?![^ \n])"


def _web_rules(style: Tokenizer) -> list[str]:
    rules = [_LINE_BREAK_TAG, r"&[a-z]{2,6};"]
    if not style.split_urls:
        inside = rf"[^{_GAP}<>\"{_UNSPACED}，。]"
        rules += [
            rf"(?i-f:https?://|ftp://|www\.|mailto:){inside}{{0,2000}}[{_WORD}/=#]",
            r"[A-Za-z0-9][\w.+\-]{0,63}+@[A-Za-z0-9][\w.\-]{0,100}(?<=\w)",
            rf"(?:[A-Za-z0-9][\w\-]{{0,62}}+\.){{1,5}}(?:{_ENDINGS}){_END}"
            rf"(?:/{inside}{{0,2000}}[{_WORD}/])?",
        ]
    if not style.split_hashtags:
        rules.append(rf"(?<!{_WORD})#(?=\d{{0,8}}+[\p{{L}}_])\w++")
    if not style.split_mentions:
        rules.append(rf"(?<!{_WORD})@{_WORD}++")
    return rules


def _word_rules(style: Tokenizer) -> list[str]:
    clitic = _any_of(style.clitics) + _END
    joiners = [
        r"(?<=\d)[.,:/](?=\d)",
        r"(?<=\p{Lu})&(?=\p{Lu})",
        r"\\/",
        rf"(?!{clitic})'",
    ]
    if not style.split_slashes:
        joiners.append("/")
    if style.split_hyphens:
        joiners.append(rf"(?<=(?<!{_WORD}){_any_of(style.hyphen_prefixes)})-")
        joiners.append(r"(?<=\d{3})-(?=\d{3})(?<!\b(?:19|20)\d\d-)")  # telephone numbers
    else:
        joiners.append("-")
    word = rf"{_WORD}+(?:(?:{'|'.join(joiners)}){_WORD}+)*"
    if "n't" in style.clitics:
        # Give back the n of `don't`, whether the word stopped before the apostrophe or not.
        word += rf"(?!(?<=[nN]){_APOSTROPHE}[tT]{_END})(?!(?<=[nN]{_APOSTROPHE}[tT]){_END})"
    if not style.split_percent:
        word += r"(?:(?<=\d)%)?"
    if not style.split_currency:
        word = rf"(?:\p{{Sc}}(?=\d))?{word}"

    fused = [pair.split(" ") for pair in style.fused_words]
    stop = r"\.(?!\.\.)"
    rules = [
        clitic,
        *(f"{_any_of([first])}(?={_any_of([rest])}{_END})" for first, rest in fused),
        rf"(?<!\S)(?i-f:n't|'(?:s|m|d|t|re|ve|ll|em|n'|til|tis|\d0s)){_END}",
        rf"\p{{L}}(?:\.\p{{L}}){{1,9}}{_END}(?:{stop})?",
        rf"(?=\p{{L}}{{1,12}}+{stop})(?:{_any_of(style.abbreviations)}\."
        rf"|[[A-Za-z]--[Ii]]\.{_NEXT_WORD}(?<!\S..)|[Nn]o\.(?=\d|{_NEXT_WORD}\s++\d))",
        r"(?<!\S)\.\d++",
        r"(?<!\S)[A-Z]{1,2}\$(?![\p{L}$])",
    ]
    if not style.split_ordinals:
        rules.append(rf"{token_style.ORDINAL}{_NEXT_WORD}")
    if style.split_units:
        rules.append(rf"\d++(?:[.,:]\d++){{0,4}}+(?={_any_of(token_style.UNITS)}{_END})")
    han = r"\p{Han}\p{M}*+" if style.split_ideographs else r"[\p{Han}\p{M}]++"
    return [
        *rules,
        rf"(?![{_JOINING}]){word}",
        rf"(?=\p{{Han}}){han}",
        r"\p{Hiragana}[\p{Hiragana}\u30fc\p{M}]*+",
        r"\p{Katakana}[\p{Katakana}\u30fc\uff70\uff9e\uff9f\p{M}]*+",
    ]


def _symbol_rules(style: Tokenizer) -> list[str]:
    rules = [r"-(?i-f:[lr][rsc]b)-", "--?>|<--?(?!-)", _EMOTICON, r"(?:\\[*/])++", "``|''"]
    if not style.split_repeats:
        rules += [r"\.*+[!?][!?.]*+", r"\*{2,}+|={2,}+|<{2,}+|>{2,}+|\+{2,}+|~{2,}+|\${2,}+"]
    pictures = r"[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]|\u200d\p{Extended_Pictographic}?"
    return [
        *rules,
        r"\.{2,}+|-{2,}+",
        r"\p{Regional_Indicator}{2}",
        rf"[^{_GAP}](?:{pictures})*+",
    ]
