"""Checks and saves a run's contextual encoders, and chooses which of their layers to mix."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mek.encoders import Encoder
from mek.encoders.cache import CachedEncoder
from mek.encoders.transformer import TransformerEncoder
from mek.errors import MekError
from mek.reporting import Reporter
from mek.runtime import folder as files
from mek.settings import declaring
from mek.tasks.settings import Settings


@dataclass(frozen=True)
class MixedEncoder:
    encoder: Encoder
    layers: int  # how many the model mixes, from the top

    def cached(self, reporter: Reporter) -> CachedEncoder:
        return CachedEncoder(self.encoder, self.layers, reporter)


def check_sources(overrides: dict[str, Any], tables: int, encoders: int) -> None:
    """Refuses settings for a kind of source that the run lacks, and lists of the wrong length."""
    chosen, per_table = Settings(**overrides), declaring(Settings, "per_table")
    for name in (*per_table, "combine") if encoders else ():
        value = getattr(chosen, name)
        is_too_long = name in per_table and len(value) not in (1, tables)
        if name in overrides and (is_too_long or not tables):
            raise MekError(
                f"--{name} is for static tables, of which --embeddings has {tables}. Contextual "
                "sources stay frozen, and take no value for it."
            )
    for name in declaring(Settings, "contextual") if not encoders else ():
        if name in overrides:
            raise MekError(
                f"--{name} is for contextual sources. Add elmo:PATH, cove:PATH or "
                "transformer:MODEL to --embeddings, or leave it out."
            )
    if len(chosen.mix) not in (1, encoders):
        raise MekError(
            f"--mix takes one value, or one for each of the {encoders} contextual sources."
        )


def choose_layers(encoders: Sequence[Encoder], settings: Settings) -> list[MixedEncoder]:
    if settings.encoder_blocks and not any(isinstance(one, TransformerEncoder) for one in encoders):
        raise MekError("--encoder_blocks is for transformer:MODEL. Leave it out.")
    mixed = []
    for encoder, mix in zip(encoders, settings.mix * len(encoders), strict=False):
        bits = 8 if encoder.bits == 8 else settings.encoder_bits  # a caller may have reduced it
        encoder = encoder.reduced(bits, settings.encoder_blocks or encoder.blocks)
        takes_all = (encoder.usual_mix if mix == "auto" else mix) == "all"
        mixed.append(MixedEncoder(encoder, encoder.layers if takes_all else 1))
    return mixed


def save_encoders(folder: Path, encoders: Sequence[MixedEncoder]) -> list[dict[str, Any]]:
    """Copies the encoders into a model folder, and returns the list for its manifest."""
    for index, mixed in enumerate(encoders):
        (own := folder / files.ENCODERS / str(index)).mkdir(parents=True)
        mixed.encoder.save(own)
    return [
        {"name": one.name, "layers": layers, "bits": one.bits, "blocks": one.blocks}
        for one, layers in ((mixed.encoder, mixed.layers) for mixed in encoders)
    ]
