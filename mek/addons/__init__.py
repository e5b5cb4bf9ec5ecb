"""TensorFlow Addons' CRF under its old names: `import mek.addons as tfa`."""

import mek.layers  # noqa: F401  (it mends the masks of Keras's recurrent layers)
from mek.addons import layers, text

__all__ = ["layers", "text"]
