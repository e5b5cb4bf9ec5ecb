"""The weighted mean of a network's logits and a linear classifier's."""

from typing import Annotated

import msgspec
import numpy as np

from mek.runtime.manifest import Positive
from mek.runtime.ops.base import Arrays, Graph, Operation, Step


class Blend(Operation, tag="blend"):
    """Reads two sets of logits. `share` is the weight of the second."""

    classes: Positive
    share: Annotated[float, msgspec.Meta(gt=0, lt=1)]

    takes = ("texts",)
    width = "classes"

    def sizes(self) -> dict[str, int]:
        return {"input": 2 * self.classes, "classes": self.classes}

    def step(self, arrays: Arrays) -> Step:
        count, share = self.classes, self.share
        return lambda logits, _: (1 - share) * logits[:, :count] + share * logits[:, count:]

    def onnx_nodes(self, node: Graph, arrays: Arrays, value: str) -> str:
        shares = np.array([[1 - self.share], [self.share]], np.float32)
        weighted = node("Mul", node("Reshape", value, [-1, 2, self.classes]), shares)
        return node("ReduceSum", weighted, [1], keepdims=0)
