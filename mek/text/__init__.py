"""Corpus readers, the tokeniser, tag schemes and scoring. Nothing here imports TensorFlow."""

from mek.text.corpus import ReadOptions, read_corpus
from mek.text.schemes import convert_tags, spans_from_tags
from mek.text.scoring import score_labels, score_tags
from mek.text.tokenizer import Tokenizer
from mek.text.vocabulary import Vocabulary

__all__ = [
    "ReadOptions",
    "Tokenizer",
    "Vocabulary",
    "convert_tags",
    "read_corpus",
    "score_labels",
    "score_tags",
    "spans_from_tags",
]
