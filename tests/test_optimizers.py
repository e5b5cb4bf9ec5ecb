import keras
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mek.layers import ConcatEmbedding
from mek.optimizers import LazyAdadelta, LazyAdagrad, LazyAdam, LazySGD

PAIRS = [
    (LazySGD, keras.optimizers.SGD, {"momentum": 0.9}),
    (LazySGD, keras.optimizers.SGD, {"momentum": 0.9, "nesterov": True}),
    (LazySGD, keras.optimizers.SGD, {}),
    (LazyAdam, keras.optimizers.Adam, {}),
    (LazyAdagrad, keras.optimizers.Adagrad, {}),
    (LazyAdadelta, keras.optimizers.Adadelta, {}),
]
MATRIX = np.random.default_rng(0).normal(size=(4, 3))

tensorflow_only = pytest.mark.skipif(
    keras.backend.backend() != "tensorflow", reason="gradients are sparse on TensorFlow only"
)


def model_with(optimizer, dense_gradients=False, jit_compile=False):
    table = ConcatEmbedding.from_vectors([MATRIX], list("abcd"), trainable=True)
    front = [table]
    if dense_gradients:
        front = [keras.layers.Lambda(lambda ids: keras.ops.one_hot(ids, 4), (None, 4))]
        start = keras.initializers.Constant(MATRIX)
        front.append(keras.layers.Dense(3, use_bias=False, kernel_initializer=start))
    head = keras.layers.Dense(1, kernel_initializer="ones")
    model = keras.Sequential([keras.Input((None,), dtype="int32"), *front, head])
    model.compile(optimizer, "mse", jit_compile=jit_compile)
    return model


def step(model, ids):
    model.train_on_batch(np.array([ids], "int32"), np.ones((1, len(ids), 1), "float32"))
    return model.trainable_weights[0].numpy()[-4:].copy()


@pytest.mark.parametrize(("lazy", "stock", "options"), PAIRS)
def test_equals_the_stock_optimiser_when_every_row_is_used(lazy, stock, options):
    options = {"learning_rate": 0.05, "global_clipnorm": 0.5, **options}
    ours, theirs = model_with(lazy(**options)), model_with(stock(**options), dense_gradients=True)
    for _ in range(3):
        assert_allclose(step(ours, [0, 1, 2, 3, 1, 1]), step(theirs, [0, 1, 2, 3, 1, 1]), atol=1e-5)
    assert_allclose(ours.get_weights()[-2], theirs.get_weights()[-2], atol=1e-5)


@tensorflow_only
@pytest.mark.parametrize("clipping", [{}, {"global_clipnorm": 1.0}])
@pytest.mark.parametrize(("lazy", "_", "options"), PAIRS[::3] + PAIRS[-1:])
def test_only_the_rows_in_the_batch_move(lazy, _, options, clipping):
    model = model_with(lazy(0.1, **options, **clipping))
    first, second = step(model, [0, 1]), step(model, [1, 2])
    assert_array_equal(second[[0, 3]], first[[0, 3]])
    assert (second[1:3] != first[1:3]).all()


@tensorflow_only
@pytest.mark.parametrize(("lazy", "_", "options"), PAIRS[::3])
def test_xla_gives_the_same_update(lazy, _, options):
    plain, compiled = (model_with(lazy(0.1, **options), jit_compile=jit) for jit in (False, True))
    for ids in ([0, 1, 1], [1, 2, 2]):
        assert_allclose(step(compiled, ids), step(plain, ids), atol=1e-5)


def test_training_resumes_from_a_saved_model(tmp_path):
    model = model_with(LazyAdam(0.1))
    step(model, [0, 1])
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert_allclose(step(loaded, [1, 2]), step(model, [1, 2]), atol=1e-6)


@tensorflow_only
@pytest.mark.parametrize(
    "make",
    [
        lambda: LazySGD(0.1, momentum=0.9),
        lambda: LazyAdam(0.1, global_clipnorm=0.1),
        lambda: LazyAdadelta(1.0),
    ],
)
def test_xla_keeps_the_momentum_of_every_row(make):
    def after_three_steps(jit_compile):
        keras.utils.set_random_seed(0)
        model = keras.Sequential([keras.layers.Embedding(6, 2)])
        model.compile(make(), "mse", jit_compile=jit_compile)
        for _ in range(3):
            model.train_on_batch(np.array([[2, 3, 5, 2], [0, 5, 0, 3]]), np.ones((2, 4, 2)))
        return model.get_weights()[0]

    np.testing.assert_allclose(after_three_steps(True), after_three_steps(False), atol=1e-5)
