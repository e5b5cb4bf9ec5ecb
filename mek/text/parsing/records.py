"""Finds a file's records: JSON objects or rows with lists, in a tool's form or in mek's own."""

import copy
import dataclasses
import itertools
import re

from mek.errors import MekError
from mek.text.examples import Example
from mek.text.parsing import fields, json_values, list_cells
from mek.text.parsing.input_file import SAMPLE_SIZE, InputFile, Record, listing, quote, share
from mek.text.readers import delimited, doccano, label_studio, predictions, prodigy

_TOOLS = {"Label Studio": label_studio, "Prodigy": prodigy, "doccano": doccano}
_OF_A_TOOL = ("answer", "accept", "options", "tokens", "Comments")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*["\'}]|\s*\[\s*(?:\]\s*$|\[\s*")')
_SPAN_START = re.compile(r"\[\s*(?:\{|[\[(]\s*\d)")
_TAGS_START = re.compile(r"""\[\s*['"](?:O['"]|[BISU]-)""")


def is_json(source: InputFile) -> bool:
    # Under a comment or a code fence it is broken JSON, which must not pass for another format.
    lines = [line for line in source.sample if not line.startswith(("//", "```"))]
    starts_well = _JSON_START.match("\n".join(lines[:3]))
    return bool(starts_well) or share(map(_JSON_START.match, source.sample)) >= 0.5


def is_table(source: InputFile) -> bool:
    """Tells whether the file is a labelling tool's table, or has lists of tokens, tags or spans."""
    if not any("[" in line or "Comments" in line or "_" in line for line in source.sample):
        return False
    trial = copy.copy(source)
    trial.warnings = []  # so that none is given twice
    try:
        opened = delimited.open_table(trial, itertools.islice(source.lines, 10 * SAMPLE_SIZE))
    except MekError:
        return False
    if label_studio.is_flat(opened.names) or doccano.has_keys(opened.names):
        return True
    words = fields.find_named(opened.names, fields.word_names(source))
    spans = fields.find_named(opened.names, fields.span_names(source))
    if fields.are_predictions(opened.names) and "entities" in opened.names:
        return True  # even if none was found
    return any(
        at in words
        or (at in spans and any(map(_SPAN_START.match, values)))
        or share(map(_TAGS_START.match, values)) > 0.5
        for at, values in enumerate(opened.columns if opened.names else ())
        if list_cells.holds_lists(values)
    )


def load(source: InputFile, *, from_table: bool = False) -> list[Record]:
    """Parses the records, once, and rewrites them if they are a labelling tool's."""
    if source.records is None:
        found = list_cells.records(source) if from_table else _objects(source)
        tools = (name for name, tool in _TOOLS.items() if found and tool.recognise(found))
        if name := next(tools, None):
            source.tool, found = name, _TOOLS[name].rewrite(source, found)
            if not found:
                problem = f"nothing in this export of {name} is annotated and accepted"
                raise source.error(problem, "Annotate some texts, and export them again")
        elif found and predictions.recognise(found):
            predictions.rewrite(found)
        if found and (predictions.recognise(found) or fields.are_predictions(list(found[0][1]))):
            fields.forget_absent_columns(source, list({key for _, one in found for key in one}))
        source.records = found
    return source.records


def without_bookkeeping(source: InputFile, examples: list[Example]) -> list[Example]:
    """Drops a tool's own keys from `others`, since a file that has them passes for its export."""
    keys = dict.fromkeys(key for one in examples for key in one.others or ())
    if not (own := [key for key in keys if key.startswith("_") or key in _OF_A_TOOL]):
        return examples
    source.warn(f"left out {source.tool}'s own keys, such as {listing(own, 3)}")
    kept = ({k: v for k, v in (one.others or {}).items() if k not in own} for one in examples)
    return [dataclasses.replace(e, others=rest) for e, rest in zip(examples, kept, strict=True)]


def _objects(source: InputFile) -> list[Record]:
    found = []
    for number, value in json_values.parse_values(source, source.lines):
        match value:
            case dict():
                found.append((number, value))
            case [str(text), dict(labels)]:  # as in spaCy's training examples
                found.append((number, {"text": text, **labels}))
            case [str(text), str(label) | int(label)] if source.split:
                found.append((number, {"text": text, "label": label}))
            case _:
                raise source.error(
                    f"expected a JSON object, but found {quote(value)}",
                    'Write one a line, such as {"text": "...", "label": "..."}',
                    number,
                )
    return found
