"""A class and a text on each line: `label text`, or fastText's `__label__name text`."""

import re
from collections import Counter

from mek.text.examples import Example
from mek.text.formats.source import Source, listing, share

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")
_DOCCANO_COMMENTS = re.compile(r" __comment__.*")


def recognise_fasttext(source: Source) -> str | None:
    return "classifier" if share(map(_FASTTEXT_LABEL.search, source.sample)) >= 0.5 else None


def read_fasttext(source: Source, task: str) -> list[Example]:
    examples = []
    for number, line in enumerate(source.lines, 1):
        if not line.strip():
            continue
        labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
        text = _DOCCANO_COMMENTS.sub("", _FASTTEXT_LABEL.sub("", line))
        if source.options.multi_label:
            examples.append(Example(number, text=text, labels=tuple(labels)))
        elif len(labels) == 1:
            examples.append(Example(number, text=text, label=labels[0]))
        else:
            found = f"several: {listing(labels)}" if labels else "none"
            raise source.error(
                f"expected one __label__, but found {found}",
                "Give each text one class, or set --multi_label",
                number,
            )
    return examples


def recognise(source: Source) -> str | None:
    """Returns "classifier" unless the first words are too varied to be classes."""
    first_words = [line.split(None, 1)[0] for line in source.lines if line.strip()]
    is_varied = len(first_words) >= 10 and len(set(first_words)) > len(first_words) * 0.6
    has_texts = any(len(line.split(None, 1)) > 1 for line in source.sample)
    return "classifier" if has_texts and not is_varied else None


def read(source: Source, task: str) -> list[Example]:
    examples = []
    for number, line in enumerate(source.lines, 1):
        if parts := line.split(None, 1):
            examples.append(Example(number, text="".join(parts[1:]), label=parts[0]))
    counts = Counter(example.label for example in examples)
    if len(counts) >= 10 and share(count == 1 for count in counts.values()) > 0.4:
        source.warn(
            f"took each line's first word for its class, which gives {len(counts):,} classes, such "
            f"as {listing(counts, 3)}. If the file has no labels, add them"
        )
    return examples
