"""Records what the real tensorflow-addons 0.23 does, as fixtures for the tests beside this file.

Run it with the Python of an environment that holds Addons: `make addons-fixtures`. The tests run
the same `function_results` and `build_models` on `mek.addons`.
"""

import inspect
import json
from pathlib import Path

import numpy as np

FIXTURES = Path(__file__).with_name("fixtures")
IDS = np.array([[3, 1, 4, 1, 5], [2, 6, 5, 0, 0], [7, 0, 0, 0, 0]], "int32")
TAGS = np.array([[0, 1, 2, 2, 0], [1, 1, 0, 0, 0], [2, 0, 0, 0, 0]], "int32")
SENTENCE_WEIGHTS = np.array([1.0, 0.5, 2.0], "float32")
LENGTHS = {"ragged": [6, 3, 1, 5], "one_step": [1, 1], "with_empty": [4, 0]}
WEIGHT_FILES = ("{}.h5", "{}.weights.h5")


def make_inputs(case):
    lengths = np.array(LENGTHS[case], "int32")
    random = np.random.RandomState(len(case))  # the legacy generator's stream never changes
    shape = (len(lengths), lengths.max(), 4)
    tags = random.randint(4, size=shape[:2]).astype("int32")
    bitmap = (random.rand(*shape) < 0.5) | np.eye(4, dtype=bool)[tags]
    scores = random.normal(scale=2, size=shape).astype("float32")
    return scores, tags, lengths, random.normal(size=(4, 4)).astype("float32"), bitmap


def function_results(text, case, to_tensor):
    """Calls every function of `tfa.text`, or of its stand-in."""
    scores, tags, lengths, transitions, bitmap = map(to_tensor, make_inputs(case))
    chain = {"sequence_lengths": lengths, "transition_params": transitions}
    decoding = {"potentials": scores, "transition_params": transitions, "sequence_length": lengths}
    results = {
        "log_likelihood": text.crf_log_likelihood(inputs=scores, tag_indices=tags, **chain)[0],
        "sequence_score": text.crf_sequence_score(inputs=scores, tag_indices=tags, **chain),
        "unary_score": text.crf_unary_score(tags, lengths, scores),
        "binary_score": text.crf_binary_score(tag_indices=tags, **chain),
        "log_norm": text.crf_log_norm(inputs=scores, **chain),
        "multitag": text.crf_multitag_sequence_score(inputs=scores, tag_bitmap=bitmap, **chain),
        "filtered": text.crf_filtered_inputs(inputs=scores, tag_bitmap=bitmap),
    }
    results["decode_tags"], results["decode_score"] = text.crf_decode(**decoding)
    results["constrained_tags"], results["constrained_score"] = text.crf_constrained_decode(
        tag_bitmap=bitmap, **decoding
    )
    results["viterbi_tags"], results["viterbi_score"] = text.viterbi_decode(
        make_inputs(case)[0][0], make_inputs(case)[3]
    )
    if case == "ragged":
        first, rest = scores[:, 0], scores[:, 1:]
        results["forward"] = text.crf_forward(inputs=rest, state=first, **chain)
        results["pointers"], results["last"] = text.crf_decode_forward(
            rest, first, transitions, lengths - 1
        )
        results["backward"] = text.crf_decode_backward(results["pointers"], tags[:, :1])
        cell = text.CrfDecodeForwardRnnCell(transitions)
        results["cell_pointers"], results["cell_state"] = cell(rest[:, 0], [first])
    return results


def defined_part(name, value, case):
    """Zeroes tags past the length, and the best score of an empty sentence."""
    lengths = np.array(LENGTHS[case])
    if name in ("decode_tags", "constrained_tags"):
        return np.where(np.arange(lengths.max()) < lengths[:, None], value, 0)
    if name in ("decode_score", "constrained_score"):
        return np.where(lengths > 0, value, 0)
    return value


def build_models(keras, tfa):
    def encoder():
        ids = keras.Input((None,), dtype="int32")
        return ids, keras.layers.Embedding(8, 3, mask_zero=True)(ids)

    def with_layer(**options):
        ids, features = encoder()
        return keras.Model(ids, tfa.layers.CRF(3, **options)(features))

    models = {
        "layer": with_layer(),
        "bare_layer": with_layer(use_boundary=False, use_kernel=False),
        "wrapper": tfa.text.CRFModelWrapper(keras.Model(*encoder()), 3),
    }
    models["wrapper"](IDS)
    return models


def signatures(tfa):
    """Lists each public callable's parameters, with their defaults."""
    found = {name: getattr(tfa.text, name) for name in dir(tfa.text)}
    found = {name: item for name, item in found.items() if callable(item)}
    found = {
        name: item for name, item in found.items() if name.lower().startswith(("crf", "viterbi"))
    }
    found["CRF"] = tfa.layers.CRF
    found["CRFModelWrapper.call"] = tfa.text.CRFModelWrapper.call
    found["CRFModelWrapper.compute_crf_loss"] = tfa.text.CRFModelWrapper.compute_crf_loss
    return {
        name: [
            str(parameter.replace(annotation=inspect.Parameter.empty))
            for parameter in inspect.signature(
                item.__init__ if inspect.isclass(item) else item
            ).parameters.values()
        ]
        for name, item in found.items()
    }


def record():
    import tensorflow as tf
    import tensorflow_addons as tfa

    recorded = {"version": tfa.__version__, "signatures": signatures(tfa)}
    for case in LENGTHS:
        results = function_results(tfa.text, case, tf.constant)
        scores, tags, lengths, transitions, _ = map(tf.constant, make_inputs(case))
        with tf.GradientTape() as tape:
            tape.watch([scores, transitions])
            likelihood, _ = tfa.text.crf_log_likelihood(scores, tags, lengths, transitions)
        gradients = tape.gradient(likelihood, [scores, transitions], unconnected_gradients="zero")
        recorded[f"{case}_gradients"] = [tf.convert_to_tensor(part).numpy() for part in gradients]
        recorded[case] = {
            name: defined_part(name, np.asarray(value), case) for name, value in results.items()
        }

    FIXTURES.mkdir(exist_ok=True)
    random = np.random.RandomState(0)
    models = build_models(tf.keras, tfa)
    for name, model in models.items():
        model.set_weights([random.normal(size=weight.shape) for weight in model.weights])
        recorded[name] = {
            "weights": model.get_weights(),
            "outputs": [np.asarray(part) for part in tf.nest.flatten(model(IDS))],
        }
        if name != "bare_layer":
            for pattern in WEIGHT_FILES:
                model.save_weights(str(FIXTURES / pattern.format(name)))

    wrapper = models["wrapper"]
    wrapper.compile(tf.keras.optimizers.SGD(0.1))
    history = wrapper.fit(
        IDS, TAGS, sample_weight=SENTENCE_WEIGHTS, epochs=3, shuffle=False, verbose=0
    )
    recorded["wrapper"].update(history=history.history, trained_weights=wrapper.get_weights())

    lines = [
        f"{json.dumps(key)}: {json.dumps(value, default=lambda array: array.tolist())}"
        for key, value in recorded.items()
    ]
    (FIXTURES / "outputs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    record()
