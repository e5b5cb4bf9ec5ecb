"""The CRF layer by itself. `test_crf_models.py` puts it in models."""

import json
import re

import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mek import crf
from mek.errors import MekError
from mek.layers import CRF
from mek.losses import CRFLoss
from tests.crf.oracle import EVERY_MASK, Problem, enumerate_paths, numpy, tensorflow_only

BIO = ["O", "B-PER", "I-PER"]
IOBES = ["O", "B-PER", "I-PER", "E-PER", "S-PER"]
FEATURES = np.random.default_rng(0).normal(size=(16, 4, 6)).astype("float32")


def test_the_output_holds_the_layers_scores():
    layer = CRF(3, chain_initializer="random_normal")
    layer.build(FEATURES.shape)
    layer.bias.assign([1.0, 0.0, -1.0])
    kernel, bias, *chain = layer.get_weights()
    truth = enumerate_paths(Problem(FEATURES @ kernel + bias, *chain, EVERY_MASK))
    output = numpy(layer(FEATURES, mask=EVERY_MASK))
    assert output.shape == layer.compute_output_shape(FEATURES.shape)
    assert_allclose(crf.marginals(output), [row.marginals(3) for row in truth], atol=1e-5)


@pytest.mark.parametrize(
    ("tags", "scheme"),
    [
        (BIO, "bio"),
        (["I-PER", "B-PER", "O"], "bio"),
        (["O", "I-PER", "I-LOC", "B-LOC"], "iob1"),
        (IOBES, "iobes"),
        (["O", "B-X", "I-X", "L-X", "U-X"], "bilou"),
        (["NOUN", "INTJ", "I-PER"], "plain"),
        (4, "plain"),
    ],
)
def test_the_scheme_is_worked_out_from_the_names(tags, scheme):
    assert CRF(tags).scheme == scheme


@pytest.mark.parametrize(
    ("tags", "valid"), [(BIO, "(O|BI*)*"), (IOBES, "(O|S|BI*E)*")], ids=["bio", "iobes"]
)
@pytest.mark.parametrize("scale", [1, 1000])
def test_an_untrained_layer_gives_only_valid_paths(tags, valid, scale):
    output = numpy(CRF(tags)(FEATURES * scale, mask=EVERY_MASK))
    for path, mask in zip(crf.decode(output), EVERY_MASK, strict=True):
        assert_array_equal(path >= 0, mask)
        assert re.fullmatch(valid, "".join(tags[tag][0] for tag in path[mask]))


@pytest.mark.parametrize(("scheme", "paths"), [(None, 5), ("plain", 9), ("IOB1", 5)])
def test_constraints_bind_the_loss(scheme, paths):
    output = CRF(BIO, scheme, use_projection=False)(np.zeros((1, 2, 3)))
    assert numpy(CRFLoss()(np.array([[0, 0]]), output)) == pytest.approx(np.log(paths))


def test_matrices_add_to_the_scheme_and_survive_the_config():
    layer = CRF(
        BIO,
        allowed_transitions=1 - np.eye(3),
        allowed_start=[0, 1, 1],
        allowed_end=[True, False, True],
    )
    layer = CRF.from_config(json.loads(json.dumps(layer.get_config())))
    layer.build(FEATURES.shape)
    transitions, start, end = (numpy(scores) > -1e9 for scores in layer.chain_scores())
    assert_array_equal(transitions, [[0, 1, 0], [1, 0, 1], [1, 1, 0]])
    assert_array_equal([start, end], [[0, 1, 0], [1, 0, 1]])


def test_allowed_tags_can_be_a_second_input_and_the_mask_still_arrives():
    ids, fixed = keras.Input((None,), dtype="int32"), keras.Input((None,), dtype="int32")
    features = keras.layers.Embedding(5, 4, mask_zero=True)(ids)
    model = keras.Model([ids, fixed], CRF(BIO)(features, allowed=fixed))
    output = model.predict([np.array([[1, 2, 3, 0]]), np.array([[0, -1, 2, 1]])], verbose=0)
    assert crf.decode(output).tolist() == [[0, 1, 2, -1]]


def test_the_chain_can_be_regularised():
    layer = CRF(2, chain_initializer="ones", chain_regularizer=keras.regularizers.L2(0.5))
    layer(FEATURES)
    assert sum(map(numpy, layer.losses)) == 4


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CRF(0), "`tags`.*tags=0"),
        (lambda: CRF("O B-PER"), "`tags`.*tags='O B-PER'"),
        (lambda: CRF(["O", "O"]), "`tags`.*distinct"),
        (lambda: CRF({"O", "B-PER"}), "`tags`.*order"),
        (lambda: CRF(BIO, "biox"), "`scheme`.*bilou.*scheme='biox'"),
        (lambda: CRF(3, "bio"), "needs the tags' names.*tags=3"),
        (lambda: CRF(IOBES, "bio"), "`tags`.*'E-PER'"),
        (lambda: CRF(3, allowed_transitions=np.ones((2, 3))), r"`allowed_transitions`.*\(2, 3\)"),
        (lambda: CRF(2, allowed_end=[0, -np.inf]), "`allowed_end`.*-inf"),
        (lambda: CRF(BIO, allowed_start=[0, 0, 1]), r"`allowed_start`.*\[0, 0, 1\]"),
        (lambda: CRF(3)(FEATURES[0]), r"`inputs`.*shape=\(4, 6\).*return_sequences"),
        (lambda: CRF(3, use_projection=False)(FEATURES), r"3 tags.*shape=\(16, 4, 6\)"),
        (lambda: CRF(3)(FEATURES, mask=np.ones((16, 4, 6))), r"`mask`.*shape=\(16, 4, 6\)"),
        (lambda: CRF(3).check_tags([["O"]]), "`y_true` must hold tag ids"),
        (lambda: CRF(3).check_tags([0, 1]), r"y_true\[0\].shape=\(\)"),
        (lambda: CRF(3).check_tags([[0]], mask=[[1, 1]]), r"mask\[0\].shape=\(2,\)"),
        (lambda: CRF(3).check_tags([[0]], mask=[]), r"len\(mask\)=0"),
    ],
)
def test_errors_name_the_argument_and_the_value(build, message):
    with pytest.raises(MekError, match=message):
        build()


def test_check_tags_names_each_forbidden_path():
    sentences = [[1, 3], [0, 2, 3], [3], [], [0, 1], [0, -1, -1, 3], [7]]
    with pytest.raises(MekError) as error:
        CRF(IOBES).check_tags(sentences)
    assert str(error.value).splitlines()[:5] == [
        "the CRF forbids the tags of 4 of 7 sentences:",
        "  y_true[1][1]: I-PER cannot follow O",
        "  y_true[2][0]: E-PER cannot come first",
        "  y_true[4][1]: B-PER cannot come last",
        "  y_true[6][0]: 7 is not the id of one of the 5 tags",
    ]


@pytest.mark.parametrize("as_bitmap", [False, True])
def test_check_tags_objects_to_just_the_sentences_that_the_loss_cannot_use(as_bitmap):
    random = np.random.default_rng(0)
    mask = np.tile(EVERY_MASK, (5, 1))
    gold = random.random((80, 4, 5)) < 0.4 if as_bitmap else random.integers(-1, 5, (80, 4))
    layer = CRF(IOBES)
    possible = np.isfinite(crf.log_likelihood(numpy(layer(np.zeros((80, 4, 1)), mask=mask)), gold))
    layer.check_tags(gold[possible], mask[possible])
    with pytest.raises(MekError, match=f"of {(~possible).sum()} of 80 sentences(.|\n)*more"):
        layer.check_tags(gold, mask)


@tensorflow_only
def test_every_length_shares_one_trace():
    import tensorflow as tf

    layer = CRF(BIO)
    layer.build(FEATURES.shape)

    @tf.function(reduce_retracing=True)
    def tag(features):
        output = layer(features)
        return CRFLoss()(crf.decode(output), output)

    for length in range(1, 201):
        assert np.isfinite(tag(tf.ones((2, length, 6))))
    assert tag.experimental_get_tracing_count() <= 2
