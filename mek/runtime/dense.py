"""A matrix product and a bias."""

import numpy as np

from mek import native

_GATE_LIMIT = np.iinfo(np.int16).max


class Dense:
    """Maps `(count, rows)` inputs to `(count, columns)`."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray | None = None) -> None:
        self._rows, self.columns = kernel.shape
        self._bias = np.zeros(self.columns, np.float32) if bias is None else bias
        self._native = native.kernels()
        self._weights = native.pack(kernel) if self._native else (kernel,)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        if not self._native:
            return inputs @ self._weights[0] + self._bias
        return self._multiply(inputs, np.empty((len(inputs), self.columns), np.float32))

    def gates(self, inputs: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """Gives the outputs in 16-bit fixed point, as an LSTM takes them."""
        out = np.empty((len(inputs), self.columns), np.int16) if out is None else out
        if self._native:
            return self._multiply(inputs, out)
        return _fixed_point(self(inputs) * np.float32(native.GATE_SCALE), out)

    def added_to(self, terms: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Adds the outputs to floats, or to gates in fixed point."""
        if terms.dtype != np.int16:
            return terms + self(inputs)
        return _fixed_point(terms + self(inputs) * np.float32(native.GATE_SCALE), terms)

    def _multiply(self, inputs: np.ndarray, out: np.ndarray) -> np.ndarray:
        inputs, as_gates = np.ascontiguousarray(inputs, np.float32), out.itemsize == 2
        self._native.multiply(inputs, *self._weights, self._bias, out, self._rows, as_gates)
        return out


def _fixed_point(scaled: np.ndarray, out: np.ndarray) -> np.ndarray:
    out[:] = np.rint(scaled, out=scaled).clip(-_GATE_LIMIT, _GATE_LIMIT, out=scaled)
    return out


def softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
