"""Which entities a tagger was trained on. It stores their checksums, and not their words."""

import base64
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from mek.text.corpus import Corpus
from mek.text.parsing.nesting import entities_of
from mek.text.plain import plain_word
from mek.text.schemes import Span

_DTYPE = "<u4"


def entity_key(tokens: Sequence[str], span: Span) -> int:
    """Ignores the label, case and spacing."""
    words = "".join(map(plain_word, tokens[span.start : span.end]))
    return zlib.crc32(words.casefold().encode(errors="replace"))


def keys_of(corpus: Corpus) -> set[int]:
    scheme = str(corpus.scheme)
    return {
        entity_key(e.tokens or (), one) for e in corpus.examples for one in entities_of(e, scheme)
    }


def pack(keys: Iterable[int]) -> str:
    return base64.b64encode(np.array(sorted(keys), _DTYPE).tobytes()).decode()


def unpack(packed: str) -> set[int]:
    return set(np.frombuffer(base64.b64decode(packed), _DTYPE).tolist())
