"""Keras 3 layers. Importing this package lets `keras.saving.load_model` find all of mek's."""

import mek.optimizers  # noqa: F401
from mek.layers import pooling, word_convolution  # noqa: F401
from mek.layers._keras_masks import restore_recurrent_masks
from mek.layers.bilstm import BiLSTM
from mek.layers.character_cnn import CharacterCNN
from mek.layers.concat_embedding import ConcatEmbedding
from mek.layers.crf import CRF

__all__ = ["CRF", "BiLSTM", "CharacterCNN", "ConcatEmbedding"]

restore_recurrent_masks()
