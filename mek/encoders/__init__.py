"""Frozen contextual encoders: ELMo, CoVe and transformers."""

from mek.encoders.encoder import Encoder
from mek.encoders.sources import load

__all__ = ["Encoder", "load"]
