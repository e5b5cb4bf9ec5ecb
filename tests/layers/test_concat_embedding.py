import importlib.util

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

from mek import MekWarning
from mek.layers import ConcatEmbedding
from mek.text import Vocabulary

CAT_FIRST = {"cat": [1.0, 2.0], "dog": [3.0, 4.0], "paris": [5.0, 6.0]}
DOG_FIRST = {"dog": [30.0], "cat": [10.0], "Paris": [50.0]}

needs_tensorflow = pytest.mark.skipif(
    not importlib.util.find_spec("tensorflow"), reason="Keras's text layers need TensorFlow"
)


def run(layer, ids, **kwargs):
    return ops.convert_to_numpy(layer(ops.convert_to_tensor(np.array(ids, "int32")), **kwargs))


def mask_of(layer, ids):
    mask = layer.compute_mask(ops.convert_to_tensor(np.array(ids, "int32")))
    return None if mask is None else ops.convert_to_numpy(mask).tolist()


def test_each_word_gets_its_own_row_from_each_kind_of_source(tmp_path):
    from gensim.models import KeyedVectors

    path = tmp_path / "vectors.txt"
    path.write_text("dog 0.5\ncat 0.25\n", encoding="utf-8")
    keyed = KeyedVectors(1)
    keyed.add_vectors(["cat", "dog"], np.array([[7.0], [8.0]]))
    matrix = np.array([[9.0], [0.0], [-1.0], [-2.0]])
    layer = ConcatEmbedding.from_vectors(
        [CAT_FIRST, DOG_FIRST, path, keyed, matrix], Vocabulary(["cat", "dog"])
    )
    assert_array_equal(
        run(layer, [2, 3, 0]), [[1, 2, 10, 0.25, 7, -1], [3, 4, 30, 0.5, 8, -2], [0] * 6]
    )


def test_each_table_has_its_own_case_handling():
    layer = ConcatEmbedding.from_vectors(
        [CAT_FIRST, DOG_FIRST, DOG_FIRST],
        Vocabulary(["Paris", "paris", "CAT"]),
        case=["lower", "exact", "auto"],
        missing="zeros",
    )
    assert_array_equal(run(layer, [2, 3, 4]), [[5, 6, 50, 50], [5, 6, 0, 50], [1, 2, 0, 10]])


def test_a_word_missing_from_one_set_gets_its_own_row_there():
    vocabulary = Vocabulary(["cat", "emu", "yak"])
    birds = {"emu": [9.0], "cat": [8.0]}
    rows = run(ConcatEmbedding.from_vectors([CAT_FIRST, birds], vocabulary, seed=1), [1, 3, 4])
    assert rows[1, 2] == 9
    assert len({tuple(row[:2]) for row in rows}) == 3
    assert 0 < np.abs(rows[:, :2]).max() <= 0.1
    again = ConcatEmbedding.from_vectors([CAT_FIRST, birds], vocabulary, seed=1)
    assert_array_equal(run(again, [1, 3, 4]), rows)


def test_warns_of_a_table_that_covers_nothing():
    with pytest.warns(MekWarning, match="none of the words"):
        ConcatEmbedding.from_vectors([CAT_FIRST], Vocabulary(["東京"]))


def test_the_first_word_of_a_plain_list_is_not_padding():
    layer = ConcatEmbedding.from_vectors([CAT_FIRST], ["cat", "dog"])
    assert_array_equal(run(layer, [0, 1]), [[1, 2], [3, 4]])
    assert mask_of(layer, [0, 1]) is None
    padded = ConcatEmbedding.from_vectors([CAT_FIRST], ["<pad>", "<unk>", "dog"])
    assert mask_of(padded, [0, 1, 2]) == [False, True, True]


def test_a_part_without_a_mask_leaves_the_mask_usable():
    ids = keras.Input((None,), dtype="int32")
    parts = [keras.layers.Embedding(6, 2, mask_zero=True), keras.layers.Embedding(6, 3)]
    layer = ConcatEmbedding(parts)
    normalised = keras.layers.BatchNormalization()(layer(ids))
    model = keras.Model(ids, keras.layers.LSTM(2, use_cudnn=False)(normalised))
    assert mask_of(layer, [5, 2, 0]) == [True, True, False]
    assert_allclose(
        run(model, [[5, 2, 0]], training=True), run(model, [[5, 2]], training=True), atol=1e-5
    )


@needs_tensorflow
def test_fed_by_text_vectorization():
    vectorize = keras.layers.TextVectorization()
    with pytest.raises(ValueError, match="adapt"):
        ConcatEmbedding.from_vectors([CAT_FIRST], vectorize)
    vectorize.adapt(["The cat, the dog."])
    layer = ConcatEmbedding.from_vectors([CAT_FIRST], vectorize, missing="zeros")
    ids = ops.convert_to_numpy(vectorize(["dog emu cat", "Cat"]))
    assert_array_equal(run(layer, ids), [[[3, 4], [0, 0], [1, 2]], [[1, 2], [0, 0], [0, 0]]])
    assert mask_of(layer, ids) == [[True, True, True], [True, False, False]]


@needs_tensorflow
@pytest.mark.parametrize("options", [{}, {"mask_token": ""}, {"num_oov_indices": 3}])
def test_fed_by_string_lookup_whose_unknown_words_are_not_masked(options):
    lookup = keras.layers.StringLookup(vocabulary=["dog", "cat"], **options)
    layer = ConcatEmbedding.from_vectors([CAT_FIRST], lookup, missing="zeros")
    ids = ops.convert_to_numpy(lookup(["cat", "emu", "dog", ""]))
    assert_array_equal(run(layer, ids), [[1, 2], [0, 0], [3, 4], [0, 0]])
    assert mask_of(layer, ids) == ([True, True, True, False] if "mask_token" in options else None)


def test_word_dropout_strikes_tables_apart_in_training_only():
    layer = ConcatEmbedding.from_vectors(
        [DOG_FIRST, DOG_FIRST], Vocabulary(["cat"]), missing="zeros", word_dropout=0.3, seed=0
    )
    ids = [[2] * 2000]
    assert (run(layer, ids) == 10).all()
    dropped = run(layer, ids, training=True)[0] == 0
    assert_allclose(dropped.mean(axis=0), 0.3, atol=0.04)
    assert dropped.all(axis=1).mean() == pytest.approx(0.09, abs=0.03)


def test_a_frozen_table_is_unchanged_by_fit_save_load_fit(tmp_path):
    layer = ConcatEmbedding.from_vectors(
        [CAT_FIRST, DOG_FIRST], Vocabulary(["cat", "dog"]), trainable=[False, True]
    )
    model = keras.Sequential([keras.Input((2,), dtype="int32"), layer, keras.layers.Dense(1)])
    model.compile("adamw", "mse")
    ids, targets = np.array([[2, 3]], "int32"), np.zeros((1, 2, 1))
    before = run(layer, ids)
    model.fit(ids, targets, verbose=0)
    model.save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    model.fit(ids, targets, verbose=0)
    after = run(model.layers[0], ids)
    assert_array_equal(after[..., :2], before[..., :2])
    assert (after[..., 2] != before[..., 2]).all()


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="sparse on TensorFlow only")
def test_gradients_are_sparse():
    import tensorflow as tf

    layer = ConcatEmbedding.from_vectors([CAT_FIRST], Vocabulary(CAT_FIRST), trainable=True)
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(layer(tf.constant([[3]])))
    (gradient,) = tape.gradient(total, layer.trainable_weights)
    assert gradient.indices.numpy().tolist() == [3]


@pytest.mark.parametrize(
    ("sources", "options", "message"),
    [
        ("glove-6b-100", {}, "`sources` must be a list.*glove-6b-100"),
        ([CAT_FIRST], {"case": "upper"}, "`case`.*'upper'"),
        ([CAT_FIRST], {"case": ["lower", "exact"]}, "`case` takes one value.*1 tables"),
        ([CAT_FIRST], {"missing": "mean"}, "`missing`.*'mean'"),
        ([CAT_FIRST], {"word_dropout": 1.5}, "`word_dropout`.*1.5"),
        ([np.zeros((2, 4))], {}, r"`sources` must have shape \(3, width\).*\(2, 4\)"),
    ],
)
def test_errors_name_the_argument_and_the_value(sources, options, message):
    with pytest.raises(ValueError, match=message):
        ConcatEmbedding.from_vectors(sources, Vocabulary(["cat"]), **options)
