"""What every operation declares, and the values that operations pass to each other.

In NumPy a value has a row for each token or each text, and a batch's texts lie end to end: text `i`
runs from `edges[i]` up to `edges[i + 1]`. In ONNX it is `(time, batch, width)` or `(batch, width)`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import msgspec
import numpy as np

from mek.errors import MekError
from mek.runtime.dense import Dense

Arrays = dict[str, np.ndarray]
Step = Callable[[Any, np.ndarray], np.ndarray]  # takes the inputs side by side, and `edges`
# What a value's rows are. "words" are tokens' vectors that do not depend on the tokens around them.
Rows = Literal["words", "tokens", "texts", "bags", "character_ids", "feature_ids", "encoder_layers"]

# The values that every model is given. Contextual encoders add `encoder_0`, `encoder_1` and so on.
TABLE_ROWS, CHARACTER_IDS, FEATURE_IDS = "table_rows", "character_ids", "feature_ids"
BAG = "bag"  # a text's n-grams and mean vectors, made only if an operation reads it
# The operations whose outputs are the model's.
CHAIN, LOGITS = "chain", "logits"
# Further values of an ONNX graph: `(time, batch)` booleans, and `(batch,)` int32.
IS_REAL, LENGTHS = "is_real", "lengths"

NO_EDGES = np.zeros(0, np.int64)  # for an operation that reads each row alone
ZERO = np.float32(0)
LOW = np.float32(-1e4)  # stands for padding where a maximum is taken
DISTANCE_EDGES = (2, 3, 4, 5, 8, 16, 32, 64)  # between the buckets of an antecedent's distance


class Graph(Protocol):
    """Builds ONNX nodes. It is `mek.graphs.graph.Graph`."""

    def __call__(self, operation: str, *inputs: Any, **attributes: Any) -> str: ...

    def cast(self, value: str, dtype: type) -> str: ...

    def scan(
        self, step: Callable[..., tuple[str, str]], state: str, inputs: list[str], backwards: bool
    ) -> str: ...


class Taken(NamedTuple):
    """What an operation takes from its Keras layer."""

    arrays: Arrays
    options: Mapping[str, Any] = {}


class Operation(msgspec.Struct, tag_field="kind", kw_only=True, forbid_unknown_fields=True):
    """One entry in a manifest's `operations`. A subclass's fields are the entry's options.

    Attributes:
        name: Names its output, and its arrays in `weights.npz`.
        inputs: The values that it reads, which it is given side by side.
        keras_layers: The names of the classes that it stands for, without their subclasses.
        takes: The kinds of rows that it can read.
        gives: The kind of rows that it gives; with None, one for each token or text that it read.
            Those that give "words" are the front end, and run once for each distinct token.
        shapes: The axes of each array. An axis is a number, a name, or a product of those. A name
            has one size throughout: that in `sizes`, or else the first that an array shows.
            `input` is the width of the inputs, or for ids the number of ids.
        width: The width of its output, as an axis; None if its arrays do not tell.
    """

    name: str
    inputs: list[str]

    keras_layers: ClassVar[tuple[str, ...]] = ()
    takes: ClassVar[tuple[Rows, ...]] = ("words", "tokens", "texts")
    gives: ClassVar[Rows | None] = None
    shapes: ClassVar[dict[str, str]] = {}
    width: ClassVar[str | None] = "input"

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)

    @classmethod
    def from_keras(cls, layer: Any) -> Taken | None:
        """Returns None if the layer is set up to do what this operation does not."""
        return Taken(arrays_of(layer, *cls.shapes))

    @classmethod
    def keras_inputs(cls, layer: Any) -> Any:
        return layer.input

    def sizes(self) -> dict[str, int]:
        """Returns the axes that its options fix."""
        return {}

    def step(self, arrays: Arrays) -> Step:
        """Returns the function that runs it, in NumPy or C. Threads share that function."""
        raise NotImplementedError

    def onnx_nodes(self, node: Graph, arrays: Arrays, value: str) -> str:
        """Adds its nodes to a graph, and returns the name of its output."""
        raise MekError(
            f"this model has the operation `{self.kind()}`, which mek cannot write as ONNX. "
            "Use --format=savedmodel."
        )


class ProductFirst(Operation):
    """An operation that starts with a matrix product of each row alone.

    Straight after the front end, the product is then done once for each distinct token.

    Attributes:
        takes_gates: Whether `after_product` takes `Gates` in fixed point, and not floats.
    """

    takes_gates: ClassVar[bool] = False

    def product(self, arrays: Arrays) -> tuple[np.ndarray, np.ndarray | None]:
        """Returns the matrix and its bias."""
        return arrays["kernel"], arrays["bias"]

    def after_product(self, arrays: Arrays) -> Step:
        raise NotImplementedError

    def step(self, arrays: Arrays) -> Step:
        product, finish = Dense(*self.product(arrays)), self.after_product(arrays)
        return lambda inputs, edges: finish(product(inputs), edges)


class RunInKeras(Operation, tag="keras"):
    """Stands for all that follows the front end, which is in `network.keras`."""

    takes = ("words", "tokens")
    width = None


def arrays_of(layer: Any, *names: str) -> Arrays:
    """Copies a Keras layer's weights."""
    return {name: np.array(getattr(layer, name).numpy()) for name in names}


def side_by_side(values: Mapping[str, np.ndarray], names: Sequence[str]) -> np.ndarray:
    if len(names) == 1:
        return values[names[0]]
    return np.concatenate([values[name] for name in names], axis=1)


def replace_padding(node: Graph, value: str, padding: np.float32, is_real: str = IS_REAL) -> str:
    return node("Where", node("Unsqueeze", is_real, [2]), value, padding)
