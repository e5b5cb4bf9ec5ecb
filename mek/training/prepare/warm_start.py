"""A saved model that training starts from: what it fixes, and what may change."""

import dataclasses
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mek.encoders import Encoder
from mek.errors import MekError, MekWarning, file_error
from mek.loading import load, open_encoders
from mek.runtime import folder as files
from mek.runtime.features import Features
from mek.runtime.model import Model
from mek.runtime.splitting import Splitter
from mek.settings import declaring
from mek.tasks.linear_part import LinearPart
from mek.tasks.settings import LINEAR, Settings
from mek.text.audit import count_labels
from mek.text.corpus import Corpus, ReadOptions


def keras_file(folder: Path) -> Path:
    if (path := folder / files.KERAS_MODEL).is_file():
        return path
    manifest = files.read_manifest(folder)
    if manifest["training"]["settings"]["encoder"] == LINEAR:
        remedy = "Train afresh on all the data"
        raise file_error(folder, "is linear, and so has no Keras model", remedy)
    if "shrunk" in manifest:
        raise file_error(folder, "was shrunk, and so has no Keras model", "Use the original")
    raise files.damaged(path)


@dataclass(frozen=True)
class BaseModel:
    """The model of `--start_from`. `encoders` are its network's, and `linear` is of a blend."""

    folder: Path
    manifest: dict[str, Any]
    features: Features
    model: Model
    encoders: list[Encoder]
    linear: LinearPart | None

    @classmethod
    def open(cls, folder: Path, task: str) -> Self:
        model = load(folder)
        if (found := model.task) != task:
            raise file_error(
                folder, f"holds a model for {found}, not for {task}", f"Run `mek train {found}`"
            )
        keras_file(folder)
        manifest = files.read_manifest(folder)
        features = Features.open(folder, manifest["features"])
        encoders = open_encoders(folder, manifest)
        if linear := LinearPart.open(folder, encoders):
            encoders = []
        return cls(folder, manifest, features, model, [one for one, _ in encoders], linear)

    @property
    def splitter(self) -> Splitter:
        return Splitter.from_config(self.manifest["text"])

    def read_options(self, given: Mapping[str, Any]) -> ReadOptions:
        """Returns the options that it was trained with, and over them those given."""
        saved = ReadOptions(**self.manifest["reading"])
        options = dataclasses.replace(saved, **given)
        columns = len(saved.feature_columns or ())
        if len(options.feature_columns or ()) != columns:
            raise self._mismatch(f"reads {columns} feature columns", "--feature_columns")
        if bool(options.multi_label) != bool(saved.multi_label):
            many = "any number of classes" if saved.multi_label else "one class"
            raise self._mismatch(f"gives a text {many}", "--multi_label")
        return options

    def fixed_settings(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        saved, given = Settings(**self.manifest["training"]["settings"]), Settings(**overrides)
        fixed = declaring(Settings, "fixed")
        for name in fixed:
            if name in overrides and getattr(given, name) != getattr(saved, name):
                raise self._mismatch(f"was built with {name}={getattr(saved, name)}", f"--{name}")
        return {name: getattr(saved, name) for name in fixed}

    def lacks_labels_of(self, training: Corpus) -> bool:
        """Whether the data has a label, or for a joint model a class, that is new to it."""
        classes = {label for example in training.examples for label in example.classes}
        known = {*self.manifest["labels"], *self.manifest.get("classes", ())}
        return not known.issuperset([*count_labels(training), *classes])

    def check_tags(self, training: Corpus) -> None:
        was, now = (
            "are plain" if scheme == "plain" else "mark spans"
            for scheme in (self.manifest.get("scheme"), training.scheme)
        )
        if was != now:
            raise file_error(
                training.path,
                f"its tags {now}, but those of {self.folder} {was}",
                "Check the file, or set --tag_column or --scheme",
            )
        if (scheme := self.manifest.get("scheme")) != training.scheme:
            message = (
                f"the new model will tag in {training.scheme}, as its data does, not {scheme}."
            )
            warnings.warn(message, MekWarning, stacklevel=2)

    def _mismatch(self, fact: str, flag: str) -> MekError:
        return file_error(self.folder, f"{fact}, which cannot change", f"Leave {flag} out")
