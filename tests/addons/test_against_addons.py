"""`mek.addons` against what `record.py` stored from the real tensorflow-addons."""

import json

import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose, assert_array_equal

import mek.addons as tfa
from mek.errors import MekError
from tests.addons import record
from tests.addons.record import FIXTURES, IDS, LENGTHS, SENTENCE_WEIGHTS, TAGS
from tests.crf import oracle
from tests.crf.oracle import not_on_jax, numpy, tensorflow_only

RECORDED = json.loads((FIXTURES / "outputs.json").read_text(encoding="utf-8"))
SCORES, GOLD, SIZES, TRANSITIONS, _ = record.make_inputs("ragged")
CASES = [pytest.param(case, marks=[] if case == "ragged" else not_on_jax) for case in LENGTHS]


def trained(name):
    model = record.build_models(keras, tfa)[name]
    model.set_weights([np.array(weight) for weight in RECORDED[name]["weights"]])
    return model


def assert_recorded_outputs(model, name):
    tags, *rest = map(numpy, keras.tree.flatten(model(IDS)))
    expected_tags, *expected_rest = RECORDED[name]["outputs"]
    assert_array_equal(tags, np.where(IDS > 0, expected_tags, 0))
    for found, expected in zip(rest, expected_rest, strict=True):
        assert_allclose(found, expected, atol=1e-5)


def test_signatures():
    assert RECORDED["version"] == "0.23.0"
    assert record.signatures(tfa) == RECORDED["signatures"]


@pytest.mark.parametrize("case", CASES)
def test_functions(case):
    results = record.function_results(tfa.text, case, ops.convert_to_tensor)
    assert results.keys() == RECORDED[case].keys()
    for name, expected in RECORDED[case].items():
        assert_allclose(numpy(results[name]), expected, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("in_parts", [False, True])
def test_gradients(case, in_parts):
    scores, tags, lengths, transitions, _ = record.make_inputs(case)

    def likelihood(scores, transitions):
        if not in_parts:
            return tfa.text.crf_log_likelihood(scores, tags, lengths, transitions)[0]
        total = tfa.text.crf_log_norm(scores, lengths, transitions)
        return tfa.text.crf_sequence_score(scores, tags, lengths, transitions) - total

    found = oracle.gradients(likelihood, scores, transitions)
    for part, expected in zip(found, RECORDED[f"{case}_gradients"], strict=True):
        assert_allclose(part, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["layer", "bare_layer", "wrapper"])
def test_old_weights_give_old_outputs(name):
    assert_recorded_outputs(trained(name), name)


@pytest.mark.parametrize("name", ["layer", "wrapper"])
@pytest.mark.filterwarnings("ignore:Skipping nested container")
@pytest.mark.parametrize("pattern", record.WEIGHT_FILES)
def test_old_weight_files_load(name, pattern):
    model = record.build_models(keras, tfa)[name]
    model.load_weights(FIXTURES / pattern.format(name))
    assert_recorded_outputs(model, name)


@pytest.mark.parametrize("name", ["layer", "wrapper"])
def test_save_and_load(name, tmp_path):
    trained(name).save(tmp_path / "model.keras")
    assert_recorded_outputs(keras.saving.load_model(tmp_path / "model.keras"), name)


def test_the_wrapper_trains_as_it_did():
    model, recorded = trained("wrapper"), RECORDED["wrapper"]
    model.compile(keras.optimizers.SGD(0.1), metrics=[keras.metrics.Accuracy()])
    history = model.fit(
        IDS, TAGS, sample_weight=SENTENCE_WEIGHTS, epochs=3, shuffle=False, verbose=0
    )
    for name in ("loss", "crf_loss"):
        assert_allclose(history.history[name], recorded["history"][name], rtol=1e-5)
    for found, expected in zip(model.get_weights(), recorded["trained_weights"], strict=True):
        assert_allclose(found, expected, atol=1e-5)

    right = model.predict(IDS, verbose=0) == TAGS
    scores = model.evaluate(IDS, TAGS, return_dict=True, verbose=0)
    assert scores["accuracy"] == pytest.approx(right[IDS > 0].mean())


def test_missing_transitions_are_created():
    likelihood, transitions = tfa.text.crf_log_likelihood(SCORES, GOLD, SIZES)
    assert transitions.trainable
    again, _ = tfa.text.crf_log_likelihood(SCORES, GOLD, SIZES, numpy(transitions))
    assert_allclose(numpy(likelihood), numpy(again))


def test_results_keep_the_scores_dtype():
    likelihood, _ = tfa.text.crf_log_likelihood(SCORES.astype("float16"), GOLD, SIZES, TRANSITIONS)
    assert ops.dtype(likelihood) == "float16"


def test_the_cell_survives_its_config():
    cell = tfa.text.CrfDecodeForwardRnnCell(TRANSITIONS)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(cell))
    pointers, _ = copy(SCORES[:, 1], [SCORES[:, 0]])
    assert_array_equal(numpy(pointers), RECORDED["ragged"]["cell_pointers"])


@pytest.mark.parametrize("mask", [[0, 1, 1], [1, 0, 1]])
def test_padding_that_lengths_cannot_describe_is_refused(mask):
    with pytest.raises(NotImplementedError, match="pad on the right"):
        tfa.layers.CRF(3)(np.ones((1, 3, 2)), mask=np.array([mask], bool))


@tensorflow_only
def test_left_padding_is_refused_inside_a_graph_too():
    import tensorflow as tf

    with pytest.raises(tf.errors.InvalidArgumentError, match="pad on the right"):
        trained("layer").predict(IDS[:, ::-1], verbose=0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SCORES[0], GOLD, SIZES, TRANSITIONS), r"`inputs`.*shape=\(6, 4\)"),
        ((SCORES, GOLD[:, 1:], SIZES, TRANSITIONS), r"`tag_indices`.*shape=\(4, 5\)"),
        ((SCORES, GOLD, SIZES[1:], TRANSITIONS), r"`sequence_lengths`.*shape=\(3,\)"),
        ((SCORES, GOLD, SIZES, TRANSITIONS[1:]), r"`transition_params`.*shape=\(3, 4\)"),
    ],
)
def test_errors_use_the_old_argument_names(arguments, message):
    with pytest.raises(MekError, match=message):
        tfa.text.crf_log_likelihood(*arguments)
