"""Linear-chain CRF algorithms, as functions of the tensor that `mek.layers.CRF` outputs.

They take NumPy arrays or the backend's tensors, and return the same kind.
"""

from mek.crf.chain import pack, restrict, unpack
from mek.crf.likelihood import log_likelihood, log_partition
from mek.crf.paths import decode

__all__ = ["decode", "log_likelihood", "log_partition", "pack", "restrict", "unpack"]
