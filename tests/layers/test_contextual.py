import json

import h5py
import keras
import numpy as np
import pytest
from keras import ops
from numpy.testing import assert_allclose

from mek.layers import CoVe, ELMo, ScalarMix
from mek.layers import _elmo_parts as parts
from mek.layers.biattention import Biattention, Maxout
from mek.models import Contextual, FrontEnd, biattentive_classifier

RANDOM = np.random.default_rng(0)
as_numpy = ops.convert_to_numpy


def test_elmo_matches_the_reference_outputs(real_data):
    folder = real_data / "elmo-fixtures"
    lists = json.loads((folder / "sentences.json").read_bytes())
    stateful, stateless = (ELMo.from_pretrained(folder, stateful_batch_size=n) for n in (3, None))
    # Other backends compile each shape, or run slowly: two batches show that the state carries.
    for at in range(10 if keras.backend.backend() == "tensorflow" else 2):
        sentences = [texts[at].split() for texts in lists]
        for elmo in (stateful, stateless)[: 2 - bool(at)]:
            top = as_numpy(elmo(elmo.character_ids(sentences)))[:, :, -1]
            for row, sentence in enumerate(sentences):
                with h5py.File(folder / f"lm_embeddings_{row}.hdf5") as file:
                    wanted = np.hstack(file[str(at)][:])
                assert_allclose(top[row, : len(sentence)], wanted, atol=1e-5, rtol=0)


def test_elmo_spells_bytes_and_cuts_long_words():
    ids = ELMo(units=4, projection_dim=4).character_ids([["é", "a" * 60], []])
    assert ids[0, 0].tolist() == [259, 196, 170, 260, *[261] * 46]
    assert ids[0, 1].tolist() == [259, *[98] * 48, 260]
    assert not ids[1].any()


def test_elmo_gives_its_weights_back_as_they_were_stored(tiny_elmo):
    elmo = ELMo.from_pretrained(tiny_elmo)
    assert not elmo.trainable_weights and not any(weight.trainable for weight in elmo.weights)
    tensors = elmo.tensors()
    with h5py.File(tiny_elmo / "weights.hdf5") as file:
        assert all(np.array_equal(file[name], values) for name, values in tensors.items())


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="needs TensorFlow's kernels")
@pytest.mark.parametrize("projection_dim", [3, 5])
def test_elmos_fused_gradient_is_that_of_the_plain_loop(projection_dim, monkeypatch):
    import tensorflow as tf

    keras.utils.set_random_seed(0)
    elmo = ELMo([(2, 4)], 3, "tanh", 0, 5, projection_dim, cell_clip=0.4, projection_clip=0.2)
    ids = elmo.character_ids([["a", "bc", "d", "ef", "g"], ["h", "i"], []])
    pull = RANDOM.normal(size=elmo(ids).shape).astype("float32")
    elmo.set_weights([3 * weight for weight in elmo.get_weights()])
    found = []
    for is_fused in (True, False):
        monkeypatch.setattr(parts, "on_plain_tensorflow_cpu", lambda is_fused=is_fused: is_fused)
        with tf.GradientTape() as tape:
            pulled = elmo(ids) * pull
        found.append([pulled, *tape.gradient(pulled, elmo.trainable_weights)])
    for fused, plain in zip(*found, strict=True):
        assert_allclose(tf.convert_to_tensor(fused), tf.convert_to_tensor(plain), atol=1e-4)


@pytest.mark.parametrize("is_zipped", [False, True])
def test_cove_matches_a_pytorch_lstm_in_the_published_layout(is_zipped, tmp_path):
    if keras.backend.backend() != "torch":
        pytest.skip("runs with Keras on PyTorch")
    import torch

    torch.manual_seed(0)
    lstm = torch.nn.LSTM(300, 300, num_layers=2, bidirectional=True, batch_first=True)
    torch.save(lstm.state_dict(), tmp_path / "cove.pth", _use_new_zipfile_serialization=is_zipped)
    vectors, lengths = RANDOM.normal(size=(2, 5, 300)).astype("float32"), [5, 2]
    mask = ops.array(np.arange(5) < np.array(lengths)[:, None])
    found = as_numpy(CoVe.from_pretrained(tmp_path / "cove.pth")(vectors, mask=mask))
    for row, length in enumerate(lengths):
        states = lstm(torch.tensor(vectors[row, :length]))[0].detach().numpy()
        assert_allclose(found[row, :length], np.hstack([vectors[row, :length], states]), atol=1e-5)


@pytest.mark.parametrize(("norm", "axes"), [(False, ()), (True, (0, 2)), (True, (2,))])
def test_scalar_mix_follows_its_formula(norm, axes):
    layers, mask = RANDOM.normal(2, 3, (2, 4, 3, 5)).astype("f4"), RANDOM.random((2, 4)) < 0.7
    mix, logits = ScalarMix(0.1, norm, per_token=axes == (2,)), np.array([0.5, -1, 2], "f4")
    mix.build(layers.shape)
    mix.set_weights([logits, np.float32(1.5)])
    real = layers[mask]
    if norm:
        real = (real - real.mean(axes, keepdims=True)) / real.std(axes, keepdims=True)
    wanted = 1.5 * (np.exp(logits) / np.exp(logits).sum()) @ real
    assert_allclose(as_numpy(mix(layers, mask=ops.array(mask)))[mask], wanted, atol=1e-5)
    assert mix.compute_mask(layers, mask) is mask
    assert_allclose(as_numpy(mix.losses[0]), 0.1 * 5.25, rtol=1e-6)


def test_biattention_and_maxout_follow_their_formulas():
    own, other = (
        RANDOM.normal(size=(1, 3, 4)).astype("f4"),
        RANDOM.normal(size=(1, 5, 4)).astype("f4"),
    )
    weights = np.exp(own[0] @ other[0, :2].T)
    context = weights / weights.sum(axis=1, keepdims=True) @ other[0, :2]
    found = Biattention().call([ops.array(own), ops.array(other)], [None, ops.arange(5)[None] < 2])
    assert_allclose(
        as_numpy(found)[0], np.hstack([own[0], own[0] - context, own[0] * context]), atol=1e-5
    )
    maxout = Maxout(2, pieces=3)
    found = as_numpy(maxout(own[0]))
    assert_allclose(
        found, np.einsum("bi,ipu->bpu", own[0], maxout.kernel.numpy()).max(1), atol=1e-5
    )


@pytest.mark.skipif(keras.backend.backend() != "tensorflow", reason="slow, and not of one backend")
def test_the_pair_classifier_learns_what_neither_text_says_alone(tmp_path):
    keras.utils.set_random_seed(0)
    front_end = FrontEnd(None, dropout=0.0, contextual=[Contextual(2, 4, "both")])
    model = biattentive_classifier(front_end, 2, units=8, pairs=True)
    topics, inputs = RANDOM.integers(2, size=(2, 64)), {}
    for prefix, topic, length in zip(("", "second_"), topics, (3, 5), strict=True):
        inputs[f"{prefix}words"] = np.tile(np.arange(length) < 2, (64, 1)).astype("int32")
        states = np.broadcast_to(np.eye(4)[topic, None, None], (64, length, 2, 4))
        inputs[f"{prefix}contextual_0"] = states.astype("float16")
    agree = (topics[0] == topics[1]).astype("int32")
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.02), loss)
    for _ in range(80):
        model.train_on_batch(inputs, agree)
    model.save(tmp_path / "pairs.keras")
    logits = as_numpy(keras.saving.load_model(tmp_path / "pairs.keras")(inputs))
    assert logits.argmax(axis=1).tolist() == agree.tolist()
    unpadded = {name: values[:1, :2] for name, values in inputs.items()}
    assert_allclose(as_numpy(model(unpadded)), logits[:1], atol=1e-4)
