"""ELMo's published format: a JSON file of options, and an HDF5 file of weights."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mek.contextual.characters import FILL, WIDTH
from mek.contextual.tensors import Shapes, Tensors, as_floats, check_shapes, own_datasets
from mek.errors import file_error

ACTIVATIONS = ("relu", "tanh")
OPTIONS, WEIGHTS = "options.json", "weights.hdf5"

_MOST_OPTION_BYTES = 1 << 20
_MOST_PARTS = 64  # of layers, highways and groups of filters


@dataclass(frozen=True)
class ElmoOptions:
    """A model's sizes. The defaults are the original model's."""

    filters: tuple[tuple[int, int], ...] = (
        (1, 32), (2, 32), (3, 64), (4, 128), (5, 256), (6, 512), (7, 1024),
    )  # fmt: skip
    character_dim: int = 16
    activation: str = "relu"
    highways: int = 2
    units: int = 4096
    projection_dim: int = 512
    layers: int = 2
    cell_clip: float = 3.0
    projection_clip: float = 3.0
    skip_connections: bool = True
    max_characters: int = WIDTH

    def __post_init__(self) -> None:
        object.__setattr__(self, "filters", tuple((width, n) for width, n in self.filters))
        limits = {
            "character_dim": (1, 2**20),
            "highways": (0, _MOST_PARTS),
            "layers": (1, _MOST_PARTS),
            "max_characters": (3, 1000),
            "units": (1, 2**20),
            "projection_dim": (1, self.units),
        }
        for name, (least, most) in limits.items():
            _check_range(name, getattr(self, name), least, most)
        _check_range("the number of `filters`", len(self.filters), 1, _MOST_PARTS)
        for width, count in self.filters:
            _check_range("a filter's width", width, 1, self.max_characters)
            _check_range("a number of filters", count, 1, 2**20)
        has_clips = self.cell_clip >= 0 and self.projection_clip >= 0  # and so not NaN
        if self.activation not in ACTIVATIONS or not has_clips:
            raise ValueError(
                f"`activation` must be one of {ACTIVATIONS}, and no clip below 0. Received: "
                f"activation={self.activation!r}, clips {self.cell_clip}, {self.projection_clip}"
            )

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        spelling, lstm = stored["char_cnn"], stored["lstm"]
        return cls(
            spelling["filters"],
            spelling["embedding"]["dim"],
            spelling["activation"],
            spelling.get("n_highway") or 0,
            lstm["dim"],
            lstm["projection_dim"],
            lstm.get("n_layers", 1),
            float(lstm.get("cell_clip") or 0),
            float(lstm.get("proj_clip") or 0),
            bool(lstm.get("use_skip_connections")),
            spelling["max_characters_per_token"],
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "char_cnn": {
                "activation": self.activation,
                "embedding": {"dim": self.character_dim},
                "filters": self.filters,
                "max_characters_per_token": self.max_characters,
                "n_characters": FILL + 1,
                "n_highway": self.highways,
            },
            "lstm": {
                "cell_clip": self.cell_clip or None,
                "dim": self.units,
                "n_layers": self.layers,
                "proj_clip": self.projection_clip or None,
                "projection_dim": self.projection_dim,
                "use_skip_connections": self.skip_connections,
            },
        }

    def spelling_shapes(self) -> Shapes:
        total = sum(count for _, count in self.filters)
        shapes: Shapes = {"char_embed": (FILL, self.character_dim)}
        for at, (width, count) in enumerate(self.filters):
            shapes[f"CNN/W_cnn_{at}"] = (1, width, self.character_dim, count)
            shapes[f"CNN/b_cnn_{at}"] = (count,)
        for at in range(self.highways):
            for part in ("carry", "transform"):
                shapes[f"CNN_high_{at}/W_{part}"] = (total, total)
                shapes[f"CNN_high_{at}/b_{part}"] = (total,)
        if total != self.projection_dim:
            shapes["CNN_proj/W_proj"] = (total, self.projection_dim)
            shapes["CNN_proj/b_proj"] = (self.projection_dim,)
        return shapes

    def lstm_shapes(self, direction: int, layer: int) -> Shapes:
        cell = f"RNN_{direction}/RNN/MultiRNNCell/Cell{layer}/LSTMCell"
        shapes: Shapes = {
            f"{cell}/W_0": (2 * self.projection_dim, 4 * self.units),
            f"{cell}/B": (4 * self.units,),
        }
        if self.projection_dim < self.units:
            shapes[f"{cell}/W_P_0"] = (self.units, self.projection_dim)
        return shapes

    def shapes(self) -> Shapes:
        shapes = self.spelling_shapes()
        for direction in range(2):
            for layer in range(self.layers):
                shapes |= self.lstm_shapes(direction, layer)
        return shapes


@dataclass(frozen=True)
class ElmoFiles:
    options: ElmoOptions
    options_path: Path
    weights_path: Path

    @classmethod
    def find(cls, folder: Path) -> Self:
        """Finds the two files by their content, and checks that they agree."""
        import h5py

        remedy = "Name a folder that holds one model's options (JSON) and weights (HDF5)"
        if not folder.is_dir():
            raise file_error(folder, "is a file" if folder.exists() else "no such folder", remedy)
        # Names with a dot in front include the `._` files of archives made on a Mac.
        files = sorted(path for path in folder.glob("[!.]*") if path.is_file())
        options = [path for path in files if _holds_options(path)]
        weights = [path for path in files if h5py.is_hdf5(path)]
        if len(weights) > 1:
            weights = list(filter(_holds_weights, weights))
        options = options or [path for path in files if path.suffix == ".json"]
        weights = weights or [path for path in files if path.suffix in (".h5", ".hdf5")]
        for kind, paths in (("options", options), ("weights", weights)):
            if len(paths) != 1:
                names = ", ".join(path.name for path in paths)
                problem = f"holds several files of {kind} ({names})" if paths else f"has no {kind}"
                raise file_error(folder, problem, remedy)
        found = cls(_read_options(options[0]), options[0], weights[0])
        with found._datasets():
            return found

    def read_weights(self) -> Tensors:
        with self._datasets() as datasets:
            return {name: as_floats(self.weights_path, name, datasets[name]) for name in datasets}

    @contextmanager
    def _datasets(self) -> Iterator[dict[str, Any]]:
        import h5py

        path, wanted = self.weights_path, self.options.shapes()
        try:
            with h5py.File(path, "r", locking=False) as file:
                found = own_datasets(file)
                check_shapes(path, found, wanted, self.options_path.name, ("CNN", "RNN_"))
                yield {name: found[name] for name in wanted}
        except (OSError, RuntimeError, KeyError, UnicodeError) as error:
            problem = "is not an HDF5 file, or is cut short or damaged"
            raise file_error(path, problem, "Download or copy it again") from error


def write_elmo(folder: Path, options: ElmoOptions, weights: Tensors) -> None:
    import h5py

    text = json.dumps(options.to_json(), indent=2) + "\n"
    (folder / OPTIONS).write_text(text, encoding="ascii")
    with h5py.File(folder / WEIGHTS, "w", locking=False) as file:
        for name, values in weights.items():
            file[name] = values


def _holds_options(path: Path) -> bool:
    if path.stat().st_size <= _MOST_OPTION_BYTES:
        with suppress(ValueError, TypeError, RecursionError):
            return {"char_cnn", "lstm"} <= set(json.loads(path.read_bytes()))
    return False


def _holds_weights(path: Path) -> bool:
    import h5py

    with suppress(OSError), h5py.File(path, "r", locking=False) as file:
        return "char_embed" in file
    return False


def _read_options(path: Path) -> ElmoOptions:
    remedy = "Use the options that came with the weights"
    try:
        return ElmoOptions.from_json(json.loads(path.read_bytes()))
    except json.JSONDecodeError as error:
        raise file_error(path, f"is not JSON ({error.msg})", remedy, error.lineno) from None
    except KeyError as error:
        raise file_error(path, f"lacks the option {error}", remedy) from None
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise file_error(path, f"does not hold ELMo's options ({error})", remedy) from None


def _check_range(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, int) or not least <= value <= most:
        name = f"`{name}`" if name.isidentifier() else name
        raise ValueError(f"{name} must be an integer from {least} to {most}. Received: {value!r}")
