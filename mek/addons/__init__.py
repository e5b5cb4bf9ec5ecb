"""TensorFlow Addons' CRF under its old names: `import mek.addons as tfa`."""

from mek.addons import layers, text

__all__ = ["layers", "text"]
