"""Names the licence of a table or an encoder, as far as mek knows it."""

from mek.vectors.hub.files import PINNED_COMMITS
from mek.vectors.named import find_set

_OF_THE_PINNED = "Apache 2.0"


def licence_of(name: str) -> str:
    if named := find_set(name):
        return named.licence
    if name.partition(":")[2] in PINNED_COMMITS:
        return _OF_THE_PINNED
    return "not known to mek: see its source before you share this model"
