"""Lets `Model.evaluate` score an export."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mek.export.reader import ZOO, Export
from mek.loading import load
from mek.runtime.batching import ModelInput
from mek.runtime.folder import read_manifest
from mek.runtime.model import Model
from mek.runtime.results import Result
from mek.runtime.splitting import SplitText
from mek.text.schemes import convert_tags, spans_from_tags

MEASURES = ("accuracy", "f1", "exact_match")  # by which a copy is compared with its model


def model_with_export(export: Path, folder: Path) -> Model:
    """Returns the folder's model, with the written export in place of its network."""
    logging.getLogger("absl").setLevel(logging.ERROR)  # loading warns that it has no gradients
    model, reader = load(folder), Export(export)
    if model.task in ZOO:  # mek's windows and decoding, on the export's graph
        vars(model._network)["run"] = lambda rows: (_outputs(reader, row) for row in rows)
        return model
    is_iob1 = read_manifest(folder).get("scheme") == "iob1"

    def results(texts: Iterable[Any], *_: Any) -> list[Result]:
        texts = [one.tokens if isinstance(one, SplitText) else one for one in texts]
        return [
            _as_result(answer, is_iob1, model._task.has_overlaps)
            for answer in reader.predict(texts)
        ]

    vars(model)["_results"] = results
    return model


def _outputs(reader: Export, row: ModelInput) -> Any:
    outputs = reader.zoo.outputs(row.texts, row.extras)
    return outputs if len(outputs) > 1 else outputs.popitem()[1]


def _as_result(answer: dict[str, Any], is_iob1: bool, has_overlaps: bool) -> Result:
    """Gives the parts of a result that scoring reads."""
    tags = convert_tags(answer["tags"], "bio", "iob1") if is_iob1 else answer.get("tags", [])
    confidences = answer.get("confidences", [])
    pairs = enumerate(zip(tags, confidences, strict=True))
    tokens = [Result(tag=tag, confidence=one, start=at, end=at + 1) for at, (tag, one) in pairs]
    levels = [answer[name] for name in answer if has_overlaps and name.startswith("tags")]
    spans = {span for level in levels for span in spans_from_tags(level, "bio")}
    return Result(
        answer, tokens=tokens, entities=[one._asdict() | {"confidence": 1} for one in spans]
    )
