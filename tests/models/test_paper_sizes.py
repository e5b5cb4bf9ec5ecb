"""The models' sizes against Table 6 of Lester et al. (2020)."""

import numpy as np

from mek import models
from mek.layers import CharacterCNN, ConcatEmbedding
from mek.layers.embedding_table import EmbeddingTable


def tables(rows, *widths):
    return ConcatEmbedding([EmbeddingTable(rows, rows, width) for width in widths])


def size(model):
    return sum(int(np.prod(weight.shape)) for weight in model.trainable_weights)


def test_conll_tagger():
    front_end = models.FrontEnd(tables(26_875, 100, 50), CharacterCNN(91), character_skip=True)
    model = models.bilstm_crf_tagger(front_end, [f"tag{n}" for n in range(17)])
    second_lstm_biases, unused_projection = 2 * 800, 30 * 30 + 30
    # The paper's CRF also has tags for padding, start and end; mek's has two vectors instead.
    pseudo_tags = 3 * 401 + (20 * 20 - 17 * 17) - 2 * 17
    assert size(model) + second_lstm_biases + unused_projection + pseudo_tags == 4_658_190


def test_sst2_classifier():
    front_end = models.FrontEnd(tables(17_241, 300, 300))
    second_lstm_bias = 1600
    model = models.lstm_classifier(front_end, 2, units=400, dense_units=400)
    assert size(model) + second_lstm_bias == 12_109_002


def test_snips_intent_classifier():
    assert size(models.conv_classifier(models.FrontEnd(tables(12_138, 300, 300)), 7)) == 8_005_207
