"""Label Studio's exports: JSON with a task an object, and JSON_MIN and CSV with an annotation."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from mek.text.parsing import fields
from mek.text.parsing.annotations import LABEL_KEYS, Annotation, choose, listed, mapping
from mek.text.parsing.input_file import InputFile, Record, listing, quote

_BOOKKEEPING = {
    "id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement",
    "history",
}  # fmt: skip
_MOST_CHOICES = 20  # past this, a field whose values seldom repeat holds ids or texts
_UNANNOTATED = "skipped a task that was cancelled or has no annotation"


def is_task(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict)


def is_flat(keys: Collection[str]) -> bool:
    return {"annotation_id", "annotator", "lead_time"} <= set(map(fields.fold, keys))


def recognise(records: list[Record]) -> bool:
    return is_flat(records[0][1]) or any(
        not {"annotations", "completions", "predictions"}.isdisjoint(record)
        and is_task(record)
        or "annotation_id" in record
        and is_flat(record)
        for _, record in records
    )


def rewrite(source: InputFile, records: list[Record]) -> list[Record]:
    is_whole = any(is_task(record) for _, record in records)
    texts = (_from_tasks if is_whole else _from_rows)(source, records)
    labels = [item for group in texts for one in group for item in one.labels.items()]
    with_spans = list(dict.fromkeys(name for name, value in labels if _are_spans(value)))
    with_choices = list(dict.fromkeys(name for name, _ in labels if name not in with_spans))
    if not labels:
        with_spans = ["spans"]  # every text is annotated as having none
    chosen = choose(source, texts)
    for _, record in chosen:
        for name in with_spans:
            record[name] = record.get(name) or []
        for name in with_choices:
            record.setdefault(name, [])

    # Controls have any names. Unless a flag gives it, the sole one of spans gets the usual name.
    given = source.options.tag_column, source.options.label_column
    if with_spans[1:] and not any(given):
        raise source.error(
            "it has several sets of spans", f"Set --tag_column to one of {listing(with_spans)}"
        )
    if not is_whole:
        with_choices = _possible_choices(source, chosen, with_choices)
    if len(with_spans) == 1 and not given[0]:
        for _, record in chosen:
            record["spans"] = record.pop(with_spans[0])
    source.class_fields = with_choices
    return chosen


def _possible_choices(source: InputFile, records: list[Record], names: list[str]) -> list[str]:
    """Returns the flat fields that a control may have filled. Takes out imported spans."""
    possible = []
    for name in names:
        values = [record[name] for _, record in records if record[name]]
        items = [item for value in values for item in listed(value) or [value]]
        if any(isinstance(one, list | dict) for one in items):
            if fields.fold(name) in LABEL_KEYS and not source.options.tag_column:
                _drop_imported_spans(source, records, name)
        elif all(isinstance(one, str) for one in items) and (
            0 < len(set(items)) <= max(_MOST_CHOICES, 0.9 * len(items))
        ):
            possible.append(name)
    return possible


def _drop_imported_spans(source: InputFile, records: list[Record], name: str) -> None:
    source.warn(
        f"left out {name!r}, which was imported. In CSV it also hides any annotations of that "
        "name, so prefer the full JSON export"
    )
    for _, record in records:
        del record[name]


def _from_tasks(source: InputFile, records: list[Record]) -> list[list[Annotation]]:
    texts, skipped = [], []
    unsupported: dict[str, list[int]] = defaultdict(list)
    results = [
        mapping(r) for _, t in records for one in _annotations(t) for r in listed(one.get("result"))
    ]
    controls, targets = ({str(r.get(key)) for r in results} for key in ("from_name", "to_name"))
    for line, task in records:
        data = _data_without_labels(source, mapping(task.get("data")), controls, targets)
        group = [
            Annotation(
                line,
                _names(one.get("completed_by")),
                (bool(one.get("ground_truth")), _time(one)),
                data,
                _results(line, one, unsupported),
            )
            for one in _annotations(task)
            if not (one.get("was_cancelled") or one.get("skipped"))
        ]
        if group:
            texts.append(group)
        else:
            skipped.append(line)
    source.warn_of_lines(skipped, _UNANNOTATED)
    for kind, lines in unsupported.items():
        source.warn_of_lines(lines, f"left out results of the type {kind}, which mek cannot learn")
    return texts


def _annotations(task: dict[str, Any]) -> list[dict[str, Any]]:
    """Predictions count only in a file for import, since an export always has `annotations`."""
    key = next((key for key in ("annotations", "completions") if key in task), "predictions")
    return list(map(mapping, listed(task.get(key))))


def _data_without_labels(
    source: InputFile, data: dict[str, Any], controls: set[str], targets: set[str]
) -> dict[str, Any]:
    """Leaves out labels that were imported with a text, which must not pass for annotations."""
    options = source.options
    given = {options.tag_column, options.label_column, *(options.text_column or ())} - controls
    stale = {*LABEL_KEYS, *map(fields.fold, controls)}
    kept = {k: v for k, v in data.items() if k in given or fields.fold(k) not in stale}
    shown = [data[key] for key in targets if isinstance(data.get(key), str)]
    return kept | {"text": shown[0]} if len(shown) == 1 and not options.text_column else kept


def _results(
    line: int, annotation: dict[str, Any], unsupported: dict[str, list[int]]
) -> dict[str, Any]:
    """Returns the spans or the choices of each control."""
    found: dict[str, list[Any]] = defaultdict(list)
    for result in map(mapping, listed(annotation.get("result"))):
        value, control = mapping(result.get("value")), str(result.get("from_name"))
        if "labels" in value:
            found[control].append(value)
        elif "choices" in value and "start" not in value:  # or it is a choice about one span
            found[control] += listed(value["choices"])
        else:
            unsupported[quote(result.get("type"))].append(line)
    return found


def _from_rows(source: InputFile, records: list[Record]) -> list[list[Annotation]]:
    tasks: dict[str, list[Annotation]] = defaultdict(list)
    skipped = []
    for at, (line, record) in enumerate(records):
        notes = {fields.fold(key): value for key, value in record.items()}
        if notes.get("annotation_id") in (None, ""):
            skipped.append(line)
            continue
        # Data and choices cannot be told apart here, but the data of one task never differs.
        values = {
            key: value.get("choices", value) if isinstance(value, dict) else value
            for key, value in record.items()
            if fields.fold(key) not in _BOOKKEEPING
        }
        one = Annotation(line, _names(notes.get("annotator")), _time(notes), {}, values)
        tasks[str(notes.get("id") or f"row {at}")].append(one)
    source.warn_of_lines(skipped, _UNANNOTATED)
    return list(tasks.values())


def _are_spans(value: Any) -> bool:
    return any("labels" in mapping(one) for one in listed(value))


def _time(annotation: dict[str, Any]) -> str:
    return str(annotation.get("updated_at") or annotation.get("created_at") or "")


def _names(annotator: Any) -> tuple[str, ...]:
    names = map(annotator.get, ("email", "id")) if isinstance(annotator, dict) else [annotator]
    return tuple(str(name) for name in names if name not in (None, ""))
