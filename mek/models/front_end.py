"""The part that every model starts with: from ids to a vector for each token."""

from dataclasses import dataclass
from typing import Any

import keras

from mek.layers import BiLSTM, CharacterCNN, ConcatEmbedding
from mek.layers._replicas import ReplicaDropout, is_replicated

CHARACTER_SKIP = "character_skip"


@dataclass(frozen=True)
class FrontEnd:
    """Word tables and, optionally, a character CNN.

    A model built on it takes `{"words": (batch, time)}` ids, and with a character CNN also
    `"characters": (batch, time, characters)`.

    Attributes:
        words: The word tables.
        characters: The character CNN.
        dropout: Dropout on all that the front end gives.
        locked_dropout: Whether that dropout strikes the same features at every token of a text.
        character_dropout: Further dropout, straight after the character CNN.
        character_skip: Whether the character vector `x` becomes `x + relu(Dense(x))`.
        traits: A layer that turns a further input, `"traits": (batch, time, traits)` ids, into one
            vector for each token.
    """

    words: ConcatEmbedding
    characters: CharacterCNN | None = None
    dropout: float = 0.5
    locked_dropout: bool = False
    character_dropout: float = 0.0
    character_skip: bool = False
    traits: keras.layers.Layer | None = None

    def connect(self) -> tuple[dict[str, Any], list[Any]]:
        """Returns the model's inputs, and the parts of each token's vector."""
        inputs = {"words": keras.Input((None,), dtype="int32", name="words")}
        parts = [self.words(inputs["words"])]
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
        noise_shape = (None, 1, None) if self.locked_dropout else None
        return inputs, [drop(part, self.dropout, noise_shape) for part in parts]

    def read_with_lstms(
        self, units: int, layers: int, lstm: Any = BiLSTM
    ) -> tuple[dict[str, Any], Any]:
        """Returns the model's inputs, and the states of a stack of LSTMs that read the tokens."""
        inputs, parts = self.connect()
        states = lstm(units)(parts)
        for _ in range(layers - 1):
            states = lstm(units)(drop(states, self.dropout))
        return inputs, states


def drop(tensor: Any, rate: float, noise_shape: tuple | None = None) -> Any:
    dropout = ReplicaDropout if is_replicated() else keras.layers.Dropout
    return dropout(rate, noise_shape)(tensor) if rate else tensor
