"""Matrix products in 8 bits."""

import math

import numpy as np

from mek.graphs.graph import RUNTIME, Graph

# AVX2 adds two products in 16 bits. With weights of 7 bits, that cannot overflow.
_LARGEST_WEIGHT = 63
_STEP, _ZERO = np.float32(1 / 127), np.uint8(128)
_TINY = np.float32(1e-12)
_MOST_MIXED = 32  # columns; more would cost time, and hardly lower the error


def product_in_8_bits(
    node: Graph, rows: str, kernel: np.ndarray, bias: np.ndarray | None = None
) -> str:
    """Returns `rows @ kernel + bias`. Each row has its own scale, so its batch has no bearing.

    Both sides are first rotated, which spreads an outlying value and halves BERT's error.
    """
    rotation = _hadamard(math.gcd(len(kernel), _MOST_MIXED))
    kernel = (rotation @ kernel.reshape(-1, len(rotation), kernel.shape[1])).reshape(kernel.shape)
    rotated = node("MatMul", node("Reshape", rows, [-1, len(rotation)]), rotation)
    rows = node("Reshape", rotated, node("Shape", rows))

    scales = np.maximum(np.abs(kernel).max(axis=0) / _LARGEST_WEIGHT, _TINY)
    weights = np.rint(kernel / scales).astype(np.int8)
    largest = node("Max", node("ReduceMax", node("Abs", rows), axes=[-1]), _TINY)
    rounded = node("QuantizeLinear", node("Div", rows, largest), _STEP, _ZERO)
    sums = node("MatMulIntegerToFloat", rounded, weights, _STEP, scales, _ZERO, domain=RUNTIME)
    scaled = node("Mul", sums, largest)
    return scaled if bias is None else node("Add", scaled, bias)


def _hadamard(size: int) -> np.ndarray:
    """Takes a power of two. The matrix is its own transpose and its own inverse."""
    is_negative = np.bitwise_count(np.arange(size)[:, None] & np.arange(size)) % 2
    return (np.where(is_negative, -1, 1) / math.sqrt(size)).astype(np.float32)
