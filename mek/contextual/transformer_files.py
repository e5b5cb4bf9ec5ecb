"""A hub encoder of BERT's design: its config, its tokeniser and its safetensors weights."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from mek.contextual.tensors import Shapes, Tensors, as_floats, check_shapes
from mek.errors import file_error
from mek.io.download import DownloadError
from mek.reporting import Reporter
from mek.vectors.hub.files import PINNED_COMMITS, HubFiles, LocalFiles, ModelFiles

PREFIX = "transformer:"
CONFIG, WEIGHTS = "config.json", "model.safetensors"
MODEL_TYPES = ("bert", "distilbert", "roberta", "xlm-roberta", "camembert")

_TOKENIZER_FILES = (
    "tokenizer.json", "tokenizer_config.json", "vocab.txt", "vocab.json", "merges.txt",
)  # fmt: skip
_ACTIVATIONS = ("gelu", "gelu_new", "gelu_pytorch_tanh", "relu")
_MOST_LAYERS = 256
# How DistilBERT, and older files, name what BERT names otherwise.
_OPTION_NAMES = {
    "dim": "hidden_size", "n_layers": "num_hidden_layers", "n_heads": "num_attention_heads",
    "hidden_dim": "intermediate_size", "activation": "hidden_act",
}  # fmt: skip
_TENSOR_NAMES = {
    "transformer.layer": "encoder.layer", "q_lin": "self.query", "k_lin": "self.key",
    "v_lin": "self.value", "out_lin": "output.dense", "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense", "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm", ".gamma": ".weight", ".beta": ".bias",
}  # fmt: skip
WORDS, POSITIONS, SEGMENTS = (
    f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type")
)


@dataclass(frozen=True)
class TransformerOptions:
    subwords: int
    width: int
    layers: int
    heads: int
    inner_width: int
    positions: int
    first_position: int  # RoBERTa's come after its padding id
    segments: int
    activation: str
    epsilon: float

    @classmethod
    def read(cls, files: ModelFiles) -> Self:
        if (stored := files.read_json(CONFIG)) is None:
            raise files.missing(CONFIG)
        config = {_OPTION_NAMES.get(name, name): value for name, value in stored.items()} | stored
        allowed: dict[str, tuple[Any, ...]] = {
            "model_type": MODEL_TYPES,
            "hidden_act": _ACTIVATIONS,
            "position_embedding_type": ("absolute", None),
            "is_decoder": (False, None),
        }
        for name, choices in allowed.items():
            if config.get(name) not in choices:
                remedy = (
                    f"Choose a model of type {', '.join(MODEL_TYPES)}, or take this one's static "
                    "table with hf:MODEL"
                )
                problem = f"mek cannot run a model whose {name} is {config.get(name)!r:.40}"
                raise file_error(files.describe(CONFIG), problem, remedy)
        is_bert = (kind := config["model_type"]) in ("bert", "distilbert")
        with suppress(KeyError, TypeError, ValueError, OverflowError):
            options = cls(
                subwords=int(config["vocab_size"]),
                width=int(config["hidden_size"]),
                layers=int(config["num_hidden_layers"]),
                heads=int(config["num_attention_heads"]),
                inner_width=int(config["intermediate_size"]),
                positions=int(config["max_position_embeddings"]),
                first_position=0 if is_bert else int(config.get("pad_token_id", 1)) + 1,
                segments=0 if kind == "distilbert" else int(config.get("type_vocab_size", 2)),
                activation=config["hidden_act"],
                epsilon=float(config.get("layer_norm_eps", 1e-12)),
            )
            if options._is_possible():
                return options
        raise files.damaged(CONFIG, "lacks one of the model's sizes, or has one that cannot be")

    def _is_possible(self) -> bool:
        has_room = 0 <= self.first_position < self.positions - 2
        fits = 0 < self.heads <= self.width and self.width % self.heads == 0
        return has_room and fits and 0 < self.layers <= _MOST_LAYERS

    def shapes(self) -> Shapes:
        width, inner = self.width, self.inner_width
        shapes: Shapes = {WORDS: (self.subwords, width), POSITIONS: (self.positions, width)}
        shapes |= {SEGMENTS: (self.segments, width)} if self.segments else {}
        block: Shapes = {
            **{f"attention.self.{part}": (width, width) for part in ("query", "key", "value")},
            "attention.output.dense": (width, width),
            "attention.output.LayerNorm": (width,),
            "intermediate.dense": (inner, width),
            "output.dense": (width, inner),
            "output.LayerNorm": (width,),
        }
        parts = {f"encoder.layer.{at}.{n}": block[n] for at in range(self.layers) for n in block}
        for name, shape in {"embeddings.LayerNorm": (width,), **parts}.items():
            shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
        return shapes


@dataclass(frozen=True)
class TransformerFiles:
    folder: Path
    options: TransformerOptions

    @classmethod
    def find(cls, model: str | Path, reporter: Reporter) -> Self:
        """Takes `OWNER/NAME`, `OWNER/NAME@REVISION` or a folder, and checks the weights' shapes."""
        folder = Path(model).expanduser()
        if not folder.is_dir():
            folder = _download(str(model), reporter)
        found = cls(folder, TransformerOptions.read(LocalFiles(folder)))
        found._tensors()
        return found

    @property
    def paths(self) -> list[Path]:
        paths = (self.folder / name for name in (CONFIG, WEIGHTS, *_TOKENIZER_FILES))
        return [path for path in paths if path.is_file()]

    def read_blocks(self, count: int) -> tuple[TransformerOptions, Tensors]:
        """Returns the encoder up to that block, with its tensors under BERT's names."""
        stored, path = self._tensors(), self.folder / WEIGHTS
        options = replace(self.options, layers=count)
        return options, {one: as_floats(path, one, stored[one].read()) for one in options.shapes()}

    def _tensors(self) -> dict[str, "_LazyTensor"]:
        import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
        import safetensors

        files = LocalFiles(self.folder)
        if not (self.folder / WEIGHTS).is_file():
            raise files.missing(WEIGHTS)
        try:
            file = safetensors.safe_open(self.folder / WEIGHTS, "np")
        except safetensors.SafetensorError:
            raise files.damaged(WEIGHTS, "is cut short, or is not a safetensors file") from None
        names = list(file.keys())
        prefix = next((name.removesuffix(WORDS) for name in names if name.endswith(WORDS)), "")
        stored = {_bert_name(name.removeprefix(prefix)): _LazyTensor(file, name) for name in names}
        check_shapes(self.folder / WEIGHTS, stored, self.options.shapes(), CONFIG, ("encoder.",))
        return stored


class _LazyTensor:
    def __init__(self, file: Any, name: str) -> None:
        self._file, self._name, self.shape = file, name, file.get_slice(name).get_shape()

    def read(self) -> Any:
        values = self._file.get_tensor(self._name)
        return values.astype("float32") if values.dtype.name == "bfloat16" else values


def _bert_name(name: str) -> str:
    for theirs, ours in _TENSOR_NAMES.items():
        name = name.replace(theirs, ours)
    return name


def _download(model: str, reporter: Reporter) -> Path:
    """Uses the hub client's own cache, and the network only for a model that is not in it."""
    from huggingface_hub import errors, snapshot_download

    files = HubFiles(model, PREFIX)
    repository, _, revision = model.partition("@")
    wanted: dict[str, Any] = {
        "revision": revision or PINNED_COMMITS.get(model),
        "allow_patterns": [CONFIG, WEIGHTS, *_TOKENIZER_FILES],
    }
    with suppress(OSError, errors.HTTPError):
        folder = Path(snapshot_download(repository, local_files_only=True, **wanted))
        has_tokenizer = (folder / "tokenizer.json").is_file() or any(folder.glob("vocab.*"))
        if has_tokenizer and (folder / WEIGHTS).is_file() and (folder / CONFIG).is_file():
            return folder
    TransformerOptions.read(files)  # refuses an unsupported model before it is downloaded
    if files.read(WEIGHTS, 0, 8) is None:
        raise files.missing(WEIGHTS)
    reporter.note(f"{PREFIX}{model}: fetching it. Licence: see the model's page.")
    try:
        return Path(snapshot_download(repository, **wanted))
    except (errors.HTTPError, errors.LocalEntryNotFoundError, RuntimeError) as error:
        raise DownloadError(f"{PREFIX}{model}: the download broke off. Try again.") from error
