"""Cuts a multilingual table down to the subwords of some scripts."""

import functools
import json
import unicodedata
from collections import Counter
from collections.abc import Collection

from mek.vectors.table import Table
from mek.vectors.tokenizer_table import TokenizerTable

_LEAST_SHARE = 0.005  # of the letters
_TOGETHER = {"HIRAGANA": "KANA", "KATAKANA": "KANA", "IDEOGRAPHIC": "CJK"}


def scripts_in_use(text: str) -> tuple[set[str], set[str]]:
    """Returns the scripts that are common in a text, and all that it has, with Latin."""
    counts: Counter[str] = Counter()
    for character, count in Counter(text).items():
        counts.update(dict.fromkeys(_scripts(character), count))
    common = {script for script in counts if counts[script] >= _LEAST_SHARE * counts.total()}
    return common, {*counts, "LATIN"}


def with_scripts(table: Table, common: Collection[str], rare: Collection[str]) -> Table:
    """Words of the common scripts keep their vectors. Those of the rare ones split into letters."""
    assert isinstance(table, TokenizerTable)

    def is_kept(piece: str) -> bool:
        letters = [script for character in piece for script in _scripts(character)]
        return all(script in (common if letters[1:] else rare) for script in letters)

    definition = json.loads(table.definition)
    model, added = definition["model"], definition["added_tokens"]
    is_unigram = isinstance(model["vocab"], list)
    ids = (
        {piece: at for at, (piece, _) in enumerate(model["vocab"])}
        if is_unigram
        else model["vocab"]
    )
    kept = sorted(
        {*(at for piece, at in ids.items() if is_kept(piece)), *(one["id"] for one in added)}
    )
    new_id = {at: new for new, at in enumerate(kept)}
    if is_unigram:
        model["vocab"] = [one for at, one in enumerate(model["vocab"]) if at in new_id]
        model["unk_id"] = new_id[model["unk_id"]]
    else:
        model["vocab"] = {piece: new_id[at] for piece, at in ids.items() if at in new_id}
    for token in added:
        token["id"] = new_id[token["id"]]
    definition["post_processor"] = None  # which has ids too, and never runs
    written = json.dumps(definition, ensure_ascii=False, separators=(",", ":")).encode()
    return table.restricted(written, kept, is_kept)


@functools.cache
def _scripts(character: str) -> tuple[str, ...]:
    """Returns a letter's script, by its Unicode name; none for any other character."""
    letter = unicodedata.normalize("NFKC", character)[:1]
    if not letter.isalpha() or unicodedata.category(letter) == "Lm":
        return ()
    script = unicodedata.name(letter, "?").split()[0]
    return (_TOGETHER.get(script, script),)
