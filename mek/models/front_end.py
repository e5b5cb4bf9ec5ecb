"""The part that every model starts with: from ids to a vector for each token."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import keras

from mek.layers import BiLSTM, CharacterCNN, ConcatEmbedding, ScalarMix
from mek.layers._replicas import ReplicaDropout, is_replicated
from mek.layers.frozen_states import FrozenStates

CHARACTER_SKIP = "character_skip"
PLACEMENTS = ("input", "output", "both")


@dataclass(frozen=True)
class Contextual:
    """A frozen encoder, whose states are an input: `(batch, time, layers, dim)` float16.

    Attributes:
        layers: Number of layers that the input has.
        dim: Width of each.
        placement: Whether their `ScalarMix` joins the model's "input", the "output" of its LSTMs
            or convolutions, or "both", each with a mix of its own.
        penalty: The mix's λ.
        layer_norm: Whether the mix first normalises each token's vector in each layer.
    """

    layers: int
    dim: int
    placement: str = "input"
    penalty: float = 0.001
    layer_norm: bool = False

    def __post_init__(self) -> None:
        if self.placement not in PLACEMENTS:
            raise ValueError(
                f"`placement` must be one of {PLACEMENTS}. Received: placement={self.placement!r}"
            )


@dataclass(frozen=True)
class FrontEnd:
    """Word tables and, optionally, a character CNN.

    A model built on it takes `{"words": (batch, time)}` ids, and with a character CNN also
    `"characters": (batch, time, characters)`.

    Attributes:
        words: The word tables. With None, the ids only tell tokens from padding.
        characters: The character CNN.
        dropout: Dropout on all that the front end gives.
        locked_dropout: Whether that dropout strikes the same features at every token of a text.
        character_dropout: Further dropout, straight after the character CNN.
        character_skip: Whether the character vector `x` becomes `x + relu(Dense(x))`.
        traits: A layer that turns a further input, `"traits": (batch, time, traits)` ids, into one
            vector for each token.
        contextual: Frozen encoders, whose inputs are `"contextual_0"`, `"contextual_1"` and so on.
    """

    words: ConcatEmbedding | None
    characters: CharacterCNN | None = None
    dropout: float = 0.5
    locked_dropout: bool = False
    character_dropout: float = 0.0
    character_skip: bool = False
    traits: keras.layers.Layer | None = None
    contextual: Sequence[Contextual] = ()

    def connect(self) -> tuple[dict[str, Any], list[Any], list[Any]]:
        """Returns the inputs, the parts of each token's vector, and the mixes for the output."""
        inputs = {"words": keras.Input((None,), dtype="int32", name="words")}
        parts = [] if self.words is None else [self.words(inputs["words"])]
        if self.characters is not None:
            inputs["characters"] = keras.Input((None, None), dtype="int32", name="characters")
            spelt = drop(self.characters(inputs["characters"]), self.character_dropout)
            if self.character_skip:
                dense = keras.layers.Dense(self.characters.filters, "relu", name=CHARACTER_SKIP)
                spelt = keras.layers.Add()([spelt, dense(spelt)])
            parts.append(spelt)
        if self.traits is not None:
            inputs["traits"] = keras.Input((None, None), dtype="int32", name="traits")
            parts.append(self.traits(inputs["traits"]))
        mixes: dict[str, list[Any]] = {"input": parts, "output": []}
        for index, source in enumerate(self.contextual):
            name = f"contextual_{index}"
            inputs[name] = keras.Input(
                (None, source.layers, source.dim), dtype="float16", name=name
            )
            states = FrozenStates()([inputs[name], inputs["words"]])
            for place in mixes if source.placement == "both" else [source.placement]:
                mix = ScalarMix(source.penalty, source.layer_norm, True, name=f"{place}_mix{index}")
                mixes[place].append(mix(states))
        noise_shape = (None, 1, None) if self.locked_dropout else None
        return inputs, [drop(part, self.dropout, noise_shape) for part in parts], mixes["output"]

    def read_with_lstms(
        self, units: int, layers: int, lstm: Any = BiLSTM
    ) -> tuple[dict[str, Any], Any]:
        """Returns the model's inputs, and the states of a stack of LSTMs that read the tokens."""
        inputs, parts, at_output = self.connect()
        states = lstm(units)(parts)
        for _ in range(layers - 1):
            states = lstm(units)(drop(states, self.dropout))
        return inputs, joined([states, *at_output])


def joined(parts: list[Any]) -> Any:
    return keras.layers.Concatenate()(parts) if len(parts) > 1 else parts[0]


def drop(tensor: Any, rate: float, noise_shape: tuple | None = None) -> Any:
    dropout = ReplicaDropout if is_replicated() else keras.layers.Dropout
    return dropout(rate, noise_shape)(tensor) if rate else tensor
