"""Names the licence of a table or an encoder, as far as mek knows it."""

from mek.vectors.hub.files import PINNED_COMMITS
from mek.vectors.named import find_set

_UNKNOWN = "not known to mek: see its source before you share this model"
_OF_THE_PINNED = dict.fromkeys(PINNED_COMMITS, "Apache 2.0") | {"intfloat/e5-small-v2": "MIT"}


def licence_of(name: str) -> str:
    if named := find_set(name):
        return named.licence
    return _OF_THE_PINNED.get(name.partition(":")[2], _UNKNOWN)
