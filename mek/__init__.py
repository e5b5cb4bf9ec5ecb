"""Tag and classify text with several pretrained embeddings at once."""

__version__ = "0.1.0"
