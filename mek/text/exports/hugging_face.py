"""Finds the names that a Hugging Face data set keeps for the ids in a column."""

from mek.text import columnar
from mek.text.examples import ReadOptions
from mek.text.exports.annotations import listed, mapping
from mek.text.formats.json_values import get, parse_values
from mek.text.formats.source import Source

INFO_FILE = "dataset_info.json"


def label_names(source: Source, column: str) -> list[str]:
    """Looks in the file itself, then in the description beside it. Empty if neither has any."""
    described = [columnar.description(shard) or "" for shard in source.shards[:1]]
    if names := _find(source, described, column):
        return names
    path = (source.path if source.path.is_dir() else source.path.parent) / INFO_FILE
    if not path.is_file():
        return []
    beside = Source(path, ReadOptions(), warnings=source.warnings)
    return _find(beside, beside.lines, column)


def _find(source: Source, lines: list[str], column: str) -> list[str]:
    for _, value in parse_values(source, lines):
        info = mapping(mapping(value).get("info", value))
        feature = get(mapping(info.get("features")), column)
        # A list of ids is described as [{...}], or as {"feature": {...}}.
        feature = mapping(next(iter(listed(feature)), feature))
        return list(map(str, listed(mapping(feature.get("feature", feature)).get("names"))))
    return []
