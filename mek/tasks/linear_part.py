"""A fitted linear classifier, which is a model by itself or is blended with a network."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np

from mek.encoders import Encoder
from mek.encoders.cache import CachedEncoder
from mek.runtime import folder as files
from mek.runtime.batching import runs_of_texts
from mek.runtime.features import Features
from mek.runtime.ops.bags import BagMaker
from mek.runtime.ops.base import LOGITS, NO_EDGES, Arrays, Operation
from mek.runtime.ops.blend import Blend
from mek.runtime.ops.linear import Linear
from mek.runtime.weights import read_weights
from mek.text.vocabulary import Vocabulary

_NETWORK, _LINEAR = "network_logits", "linear_logits"
_FOR_EACH_CLASS = ("ngram_kernel", "kernel", "bias")
_TOKENS_AT_ONCE = 200_000


@dataclass(frozen=True)
class LinearPart:
    """The linear operation, with what it needs to make its input.

    Attributes:
        encoders: Each with the number of its top layers to average. No network reads them.
        share: Its weight in the model's logits.
    """

    ngrams: Vocabulary
    operation: Linear
    arrays: Arrays
    encoders: Sequence[tuple[Encoder, int]]
    share: float = 1.0

    @classmethod
    def open(cls, folder: Path, encoders: Sequence[tuple[Encoder, int]]) -> Self | None:
        """Returns None if the model is a network alone."""
        weights = read_weights(folder)
        match weights.operations:
            case [*_, Linear() as linear, Blend(share=share)]:
                pass
            case [Linear() as linear]:
                share = 1.0
            case _:
                return None
        ngrams = Vocabulary(files.read_json(folder / files.NGRAMS))
        return cls(ngrams, linear, weights[linear.name], encoders, share)

    def logits(self, texts: Sequence[Sequence[str]], features: Features) -> np.ndarray:
        """Takes lists of words, as `Features.read` gives them."""
        make_bags = bag_maker(self.ngrams, features, self.encoders)
        score = self.operation.step(self.arrays)
        runs = runs_of_texts(list(map(len, texts)), _TOKENS_AT_ONCE)
        return np.concatenate([score(make_bags(texts[run]), NO_EDGES) for run in runs])

    def for_classes(self, classes: Sequence[str], own_classes: Sequence[str]) -> Self:
        """Returns a copy that gives the new classes a logit of 0."""
        arrays, places = dict(self.arrays), list(map(classes.index, own_classes))
        for name in _FOR_EACH_CLASS:
            arrays[name] = np.zeros((*arrays[name].shape[:-1], len(classes)), np.float32)
            arrays[name][..., places] = self.arrays[name]
        return dataclasses.replace(self, arrays=arrays)

    def scaled(self, factor: float) -> Self:
        """Returns a copy whose logits are this many times as large."""
        scaled = {name: factor * self.arrays[name] for name in _FOR_EACH_CLASS}
        return dataclasses.replace(self, arrays={**self.arrays, **scaled})

    def blended_with(
        self, operations: Sequence[Operation], arrays: dict[str, Arrays]
    ) -> tuple[list[Operation], dict[str, Arrays]]:
        """Takes a network's operations, of which the last gives its logits, and their arrays."""
        count = len(self.arrays["bias"])
        added = [
            msgspec.structs.replace(operations[-1], name=_NETWORK),
            msgspec.structs.replace(self.operation, name=_LINEAR),
            Blend(name=LOGITS, inputs=[_NETWORK, _LINEAR], classes=count, share=self.share),
        ]
        renamed = {_NETWORK: arrays[LOGITS], _LINEAR: self.arrays, LOGITS: {}}
        return [*operations[:-1], *added], arrays | renamed

    def write_ngrams(self, folder: Path) -> None:
        files.write_json(folder / files.NGRAMS, self.ngrams.words, indent=None)


def bag_maker(
    ngrams: Vocabulary, features: Features, encoders: Sequence[tuple[Encoder, int]]
) -> BagMaker:
    """Its encoders keep their vectors in the cache, so that a second fit costs little."""
    cached = [(CachedEncoder(one, layers, must_keep=False), layers) for one, layers in encoders]
    return BagMaker(ngrams, features, cached)
