"""Frozen contextual encoders: ELMo, CoVe and transformers. Keras starts when one first runs."""

from mek.encoders.encoder import Encoder
from mek.encoders.sources import load

__all__ = ["Encoder", "load"]
