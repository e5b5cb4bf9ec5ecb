"""Sends every layer through config, shapes, masks, saving, dtypes and gradients."""

import json
from collections.abc import Callable
from typing import NamedTuple

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

import mek.layers
from mek.layers.biattention import FourPools
from mek.layers.fused_lstm import FusedLSTM
from mek.layers.highway_lstm import HighwayLSTM
from mek.layers.pooling import Pooling
from mek.layers.trait_embedding import TraitEmbedding
from mek.layers.word_convolution import WordConvolution

RANDOM = np.random.default_rng(0)
IDS = np.array([[2, 3, 4, 2], [4, 1, 0, 0]], "int32")
CHARACTERS = RANDOM.integers(1, 6, (2, 4, 3)).astype("int32") * (IDS != 0)[..., None]
FEATURES = RANDOM.normal(size=(2, 4, 5)).astype("float32") * (IDS != 0)[..., None]
STATES = RANDOM.normal(size=(2, 4, 3, 5)).astype("float32")
SPELT = RANDOM.integers(1, 262, (2, 4, 6)).astype("int32") * (IDS != 0)[..., None]
MATRICES = [RANDOM.normal(size=(5, width)) for width in (3, 2)]


def concat_embedding(**kwargs):
    words = ["", "[UNK]", "a", "b", "c"]
    return mek.layers.ConcatEmbedding.from_vectors(MATRICES, words, **{"trainable": True, **kwargs})


def projected(kind):
    def make(**kwargs):
        layer = kind(concat_embedding(dtype=kwargs.get("dtype")).tables, units=4, **kwargs)
        if kind is mek.layers.SVDEmbedding:
            layer.adapt(IDS)
        return layer

    return make


def elmo(**kwargs):
    sizes = {"character_dim": 3, "highways": 1, "units": 4, "projection_dim": 2, "layers": 1}
    return mek.layers.ELMo([(1, 2), (3, 3)], max_characters=6, **sizes, **kwargs)


class Case(NamedTuple):
    make: Callable
    inputs: np.ndarray
    shape: tuple
    weights: int  # trainable ones
    keeps_mask: bool = True  # False too where the inputs bring none


CASES = {
    "ConcatEmbedding": Case(concat_embedding, IDS, (2, 4, 5), 2),
    "SumEmbedding": Case(projected(mek.layers.SumEmbedding), IDS, (2, 4, 4), 3),
    "GatedEmbedding": Case(projected(mek.layers.GatedEmbedding), IDS, (2, 4, 4), 5),
    "SVDEmbedding": Case(projected(mek.layers.SVDEmbedding), IDS, (2, 4, 4), 2),
    "TraitEmbedding": Case(lambda **k: TraitEmbedding(6, 7, **k), CHARACTERS, (2, 4, 7), 1),
    "CharacterCNN": Case(lambda **k: mek.layers.CharacterCNN(6, 7, **k), CHARACTERS, (2, 4, 7), 3),
    "BiLSTM": Case(lambda **k: mek.layers.BiLSTM(3, **k), FEATURES, (2, 4, 6), 6),
    "CRF": Case(lambda **k: mek.layers.CRF(3, **k), FEATURES, (2, 8, 4), 5, False),
    "FusedLSTM": Case(lambda **k: FusedLSTM(3, backwards=True, **k), FEATURES, (2, 4, 3), 3),
    "HighwayLSTM": Case(lambda **k: HighwayLSTM(3, True, **k), FEATURES, (2, 4, 3), 4),
    "WordConvolution": Case(lambda **k: WordConvolution((2, 5), 3, **k), FEATURES, (2, 4, 6), 4),
    "Pooling": Case(lambda **k: Pooling("last", **k), FEATURES, (2, 5), 0, False),
    "FourPools": Case(FourPools, FEATURES, (2, 20), 1, False),
    "ELMo": Case(elmo, SPELT, (2, 4, 2, 4), 19),
    "CoVe": Case(lambda **k: mek.layers.CoVe(3, 1, **k), FEATURES, (2, 4, 11), 6),
    "ScalarMix": Case(lambda **k: mek.layers.ScalarMix(0.1, **k), STATES, (2, 4, 5), 2, False),
}


@pytest.fixture(params=CASES)
def case(request):
    keras.utils.set_random_seed(0)
    return CASES[request.param]


def model_of(case, **kwargs):
    inputs = keras.Input((None, *case.inputs.shape[2:]), dtype=str(case.inputs.dtype))
    masked = keras.layers.Masking()(inputs) if case.inputs is FEATURES else inputs
    return keras.Model(inputs, case.make(**kwargs)(masked))


def run(model, inputs):
    return ops.convert_to_numpy(ops.cast(model(inputs), "float32"))


def test_every_public_layer_has_a_case():
    assert set(mek.layers.__all__) <= set(CASES)


def test_config_is_json_and_rebuilds_the_layer(case):
    layer = case.make(name="mine")
    stored = json.loads(json.dumps(keras.saving.serialize_keras_object(layer)))
    rebuilt = keras.saving.deserialize_keras_object(stored)
    assert type(rebuilt) is type(layer)
    assert json.loads(json.dumps(rebuilt.get_config())) == stored["config"]


def test_a_config_from_a_later_format_is_refused(case):
    layer = case.make()
    with pytest.raises(ValueError, match="(?i)upgrade"):
        type(layer).from_config({**layer.get_config(), "format_version": 99})


def test_shapes_and_weights(case):
    model = model_of(case)
    assert run(model, case.inputs).shape == case.shape
    assert model.layers[-1].compute_output_shape(case.inputs.shape) == case.shape
    assert len(model.trainable_weights) == case.weights
    model.trainable = False
    assert not model.trainable_weights


def test_a_frozen_layer_stays_frozen_until_it_is_thawed(case, tmp_path):
    model_of(case, trainable=False).save(tmp_path / "model.keras")
    for model in (
        model_of(case, trainable=False),
        keras.saving.load_model(tmp_path / "model.keras"),
    ):
        assert not model.trainable_weights
        model.layers[-1].trainable = True
        assert len(model.trainable_weights) == case.weights


def test_the_mask_reaches_the_next_layer(case):
    class ShowMask(keras.layers.Layer):
        def call(self, inputs, mask=None):
            return ops.zeros((1,)) if mask is None else ops.cast(mask, "float32")

        def compute_mask(self, inputs, mask=None):
            return None

    model = model_of(case)
    shown = run(keras.Model(model.input, ShowMask()(model.output)), case.inputs)
    assert_array_equal(shown, IDS != 0 if case.keeps_mask else [0])


def test_padding_and_batch_mates_change_nothing(case):
    model = model_of(case)
    alone = run(model, case.inputs[1:, :2])[0]
    assert_allclose(run(model, case.inputs)[1, : len(alone)], alone, atol=1e-5)


def test_saves_and_loads_without_custom_objects(case, tmp_path):
    model = model_of(case)
    model.set_weights([w + 0.1 if w.ndim > 1 else w for w in model.get_weights()])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_array_equal(run(loaded, case.inputs), run(model, case.inputs))
    assert len(loaded.trainable_weights) == case.weights


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_keeps_float32_weights_and_nearly_the_result(case, policy):
    exact, mixed = model_of(case), model_of(case, dtype=policy)
    mixed.set_weights(exact.get_weights())
    layer = mixed.layers[-1]
    assert {weight.dtype for weight in layer.weights} <= {"float32"}
    expected = "float32" if isinstance(layer, mek.layers.CRF) else layer.compute_dtype
    assert ops.dtype(mixed(case.inputs)) == expected
    assert_allclose(run(mixed, case.inputs), run(exact, case.inputs), atol=0.05, rtol=0.05)


class SquaredErrorByToken(keras.losses.Loss):
    def call(self, y_true, y_pred):
        errors = ops.square(y_true - y_pred)
        return ops.mean(errors, axis=(2, 3) if len(errors.shape) == 4 else -1)


def test_gradients_equal_numerical_ones(case):
    """One step of SGD at rate 1 moves the weights by the gradient, on any backend."""
    model = model_of(case)
    if not case.weights:  # then test the gradient that passes through the layer
        inputs = keras.Input(FEATURES.shape[1:])
        model = keras.Model(inputs, model(keras.layers.Dense(5, use_bias=False)(inputs)))
    if isinstance(model.layers[-1], mek.layers.CRF):
        loss, targets = mek.losses.CRFLoss(), IDS % 3
    else:
        loss = SquaredErrorByToken()
        targets = np.random.default_rng(1).normal(size=case.shape).astype("float32")

    weights = model.trainable_weights
    before = [weight.numpy().copy() for weight in weights]
    model.compile(keras.optimizers.SGD(1.0), loss, jit_compile=False)
    model.train_on_batch(case.inputs, targets)
    gradients = [old - weight.numpy() for old, weight in zip(before, weights, strict=True)]

    def loss_at(index, change):
        for position, (weight, old) in enumerate(zip(weights, before, strict=True)):
            weight.assign(old + change if position == index else old)
        return float(ops.convert_to_numpy(loss(targets, model(case.inputs))))

    for index, gradient in enumerate(gradients):
        length = np.linalg.norm(gradient)
        assert length > 0
        step = 2e-3 * gradient / length
        slope = (loss_at(index, step) - loss_at(index, -step)) / 4e-3
        assert slope == pytest.approx(length, rel=0.03, abs=2e-4)
