"""A sentence on each line, as `word:TAG` or `word/TAG`, perhaps with an intent."""

import re

from mek.text.examples import Example
from mek.text.parsing.input_file import CLASSES, TAGS, InputFile, quote, share
from mek.text.schemes import marks_spans
from mek.text.tokenizer import words_between_spaces

BEFORE_THE_INTENT, NO_INTENT = "<=>", "<NULL>"

_MARKS = ":/"
_INTENT = re.compile(rf"\s{BEFORE_THE_INTENT}(?:\s|$)")
_NUMBER = re.compile(r"[-+\d.,e]*\d[\d.,]*")


def recognise(source: InputFile) -> str | None:
    mark = _mark(source)
    lines = [_words_and_intent(line, mark)[0] for line in source.sample]
    tags = [_split(word, mark)[1] for words in lines for word in words]
    firsts = [_split(words[0], mark)[1] for words in lines if words]  # which might be classes
    # Texts may be addresses, times or a LIBSVM file's numbers.
    if min(share(t and not _NUMBER.fullmatch(t) for t in own) for own in (tags, firsts)) <= 0.9:
        return None
    if share(len(words) > 1 for words in lines) < 0.5 or len(set(tags)) > 5 + len(tags) / 2:
        return None
    # In a table, such words may be a classifier's text.
    is_table = source.suffix in (".csv", ".tsv") or any(
        "\t" in one.strip() for one in source.sample
    )
    return TAGS if marks_spans(tags) or not is_table else None


def read(source: InputFile, kind: str) -> list[Example]:
    """Each example has its intent as its `label`, or None."""
    mark, examples = _mark(source), []
    for number, line in enumerate(source.lines, 1):
        words, intent = _words_and_intent(line, mark)
        pairs = [_split(word, mark) for word in words]
        for word, (_, tag) in zip(words, pairs, strict=True):
            if not tag:
                remedy = f"Write each token as word{mark}TAG, with no space in it"
                raise source.error(f"{quote(word)} lacks its word or its tag", remedy, number)
        if pairs:
            tokens, tags = map(list, zip(*pairs, strict=True))
            examples.append(
                Example(number, text=" ".join(tokens), label=intent)
                if kind == CLASSES
                else Example(number, tokens, tags, label=intent)
            )
    return examples


def _mark(source: InputFile) -> str:
    """A word may hold the other mark, as `12:30/CD` does, and a tag may be it, as in `;/:`."""
    words = [word for line in source.sample for word in words_between_spaces(line)]
    return max(_MARKS, key=lambda mark: sum(bool(_split(word, mark)[1]) for word in words))


def _split(word: str, mark: str) -> tuple[str, str]:
    """Returns no tag unless both are there."""
    at = word.rfind(mark, 1, -1)
    return (word[:at], word[at + 1 :]) if at > 0 else (word, "")


def _words_and_intent(line: str, mark: str) -> tuple[list[str], str | None]:
    """The intent follows `<=>`, or stands at either end with a tab beside it."""
    tagged, intent = [*_INTENT.split(line, 1), ""][:2]
    cells = tagged.strip().split("\t")
    if not intent and len(cells) == 2:
        counts = [cell.count(mark) for cell in cells]
        if counts[0] != counts[1]:
            tagged, intent = cells if counts[0] > counts[1] else cells[::-1]
    return words_between_spaces(tagged), None if intent.strip() in ("", NO_INTENT) else intent
