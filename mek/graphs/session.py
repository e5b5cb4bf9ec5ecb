"""Runs a graph in ONNX Runtime."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mek.devices import environment
from mek.graphs.graph import Graph, Port

_OUT_OF_MEMORY = ("Failed to allocate memory", "bad_alloc")

Run = Callable[[Mapping[str, np.ndarray]], list[np.ndarray]]


def start_session(graph: Graph, inputs: Sequence[Port], outputs: Mapping[str, Port]) -> Run:
    """Each call of the result keeps to its caller's thread, and threads may share it."""
    with environment({"ORT_DISABLE_TELEMETRY": "1"}):  # or it reports to its makers
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        options.enable_mem_pattern = False  # it would keep a plan for each shape of batch
        model = graph.as_model(inputs, outputs).SerializeToString()
        session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(given: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        try:
            return session.run(None, given)
        except Exception as error:
            if any(words in str(error) for words in _OUT_OF_MEMORY):
                raise MemoryError from error
            raise

    return run
