"""The `clean` text transform of Lester et al. (2020), which their classifiers use."""

import re

from mek.text.plain import plain_text

__all__ = ["clean_tokens"]

_DROPPED = re.compile(r"[^a-z0-9(),!?'`]")
_SPLIT_OFF = re.compile(r"'s|'ve|n't|'re|'d|'ll")


def clean_tokens(text: str) -> list[str]:
    """Lower-cases, keeps only a-z, digits and a little punctuation, and splits off clitics.

    >>> clean_tokens("It's well-made, isn't it!")
    ['it', "'s", 'well', 'made', ',', 'is', "n't", 'it', '!']
    """
    text = _SPLIT_OFF.sub(r" \g<0>", _DROPPED.sub(" ", plain_text(text).lower()))
    return text.replace(",", " , ").replace("!", " ! ").split()


def text_key(text: str) -> str:
    """Is the same for texts that differ only in case or spacing."""
    return "".join(text.casefold().split())
