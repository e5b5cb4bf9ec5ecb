"""Corpus readers, the tokeniser, tag schemes and scoring. Nothing here imports TensorFlow."""
