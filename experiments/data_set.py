"""A public data set: where its files are, how to get them, and how the paper trained on it."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mek.errors import MekWarning, file_error
from mek.io.download import download
from mek.io.files import cache_folder
from mek.reporting import SILENT, Reporter
from mek.vectors.cache import locked

# Published scores are of test text as it is written, by a model that never learnt its dev data,
# and that is a network alone.
_AS_A_BENCHMARK = {"lower_copies": 0.0, "upper_copies": 0.0, "holdout": 0.1, "blend": False}


def default_data_dir() -> Path:
    if chosen := os.environ.get("MEK_DATA"):
        return Path(chosen).expanduser()
    beside = Path(__file__).resolve().parents[2] / "shared" / "data"
    return beside if beside.is_dir() else cache_folder() / "data"


@dataclass(frozen=True)
class DataSet:
    """What a launcher knows.

    Attributes:
        folder: Its folder in the data directory.
        splits: The file or folder there of each split.
        embeddings: The paper's sets, in its order.
        terms: Who made it and on what terms; or, with no `source`, how to get it.
        source: The address under which each of `sha256`'s files is found.
        reading: Reading flags of `mek train`.
        settings: Settings of its model, under any recipe.
        paper_settings: Where the paper's settings differ from `--recipe=paper`.
        gather: Makes one file of a split that is distributed as many.
    """

    task: str
    metric: str
    folder: str
    splits: Mapping[str, str]
    embeddings: Sequence[str]
    terms: str
    source: str | None = None
    sha256: Mapping[str, str] = field(default_factory=dict)
    reading: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    paper_settings: Mapping[str, Any] = field(default_factory=dict)
    gather: Callable[[Path, str, Reporter], Path | None] | None = None

    def choices(self, recipe: str) -> dict[str, Any]:
        """Returns the keywords of `mek.train` that this data set needs under a recipe."""
        return {
            "recipe": recipe,
            **_AS_A_BENCHMARK,
            **self.reading,
            **self.settings,
            **(self.paper_settings if recipe == "paper" else {}),
        }

    def files(self, data_dir: Path | None = None, reporter: Reporter = SILENT) -> dict[str, Path]:
        return {split: self.file(split, data_dir, reporter) for split in self.splits}

    def file(self, split: str, data_dir: Path | None = None, reporter: Reporter = SILENT) -> Path:
        """Returns a split's path, after downloading what is missing if the data is open."""
        folder, name = (data_dir or default_data_dir()) / self.folder, self.splits[split]
        if (
            found := self.gather(folder, name, reporter)
            if self.gather
            else other_form(folder / name)
        ):
            return found
        parts = [part for part in self.sha256 if name in (part, part.partition("/")[0])]
        for part in parts:
            fetch(f"{self.source}/{part}", folder / part, self.sha256[part], self.terms, reporter)
        if self.gather or not (folder / name).exists():
            raise file_error(folder, f"the {split} data is not here", self.terms)
        return folder / name


def fetch(url: str, path: Path, sha256: str, terms: str, reporter: Reporter) -> None:
    if not path.exists():
        reporter.note(f"{path.name} comes from {url}. {terms}.")
        with locked(path, reporter):
            download(url, path, f"sha256:{sha256}", reporter)


def other_form(path: Path) -> Path | None:
    """Returns a compressed copy or a sample, if that is all there is of a file."""
    if path.exists():
        return None
    if (compressed := path.with_name(f"{path.name}.gz")).exists():
        return compressed
    for sample in sorted(path.parent.glob(f"{path.stem}.sample*")):
        message = f"{sample} is only a sample, so scores are not comparable with published ones."
        warnings.warn(message, MekWarning, stacklevel=2)
        return sample
    return None
