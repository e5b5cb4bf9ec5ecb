"""The stand-in for `tfa.layers`, as far as CRFs go."""

from mek.addons.layers.crf import CRF

__all__ = ["CRF"]
