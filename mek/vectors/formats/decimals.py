"""Parses rows of decimal numbers several times faster than `np.loadtxt`, with equal results.

A plain decimal is an integer divided by a power of ten. Up to 15 digits both are exact in float64,
so the quotient is rounded just as `float` rounds it. Array operations do that for all the numbers
at once; the few that are longer or have exponents go to `float`.
"""

from collections.abc import Sequence

import numpy as np

_EXACT_DIGITS = 15
_VALUES_AT_ONCE = 30_000  # keeps the working arrays in the processor's cache
_MARGIN = b" " * 16  # room to read two 8-byte words back from the end of the first number
_POWERS_OF_TEN = 10.0 ** np.arange(_EXACT_DIGITS + 1)
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


def parse_rows(texts: Sequence[bytes], dim: int) -> np.ndarray | None:
    """Returns float32 `(len(texts), dim)`, or None unless each text is just `dim` numbers."""
    if sum(map(len, texts)) < len(texts) * dim:  # so that a false width sets nothing aside
        return None
    rows = np.empty((len(texts), dim), np.float32)
    step = max(1, _VALUES_AT_ONCE // dim)
    for start in range(0, len(texts), step):
        values = _parse(texts[start : start + step], dim)
        if values is None:
            return None
        with np.errstate(over="ignore"):
            rows[start : start + step] = values.reshape(-1, dim)
    return rows


def _parse(texts: Sequence[bytes], dim: int) -> np.ndarray | None:
    text = b" ".join([_MARGIN, *texts, b""])
    data = np.frombuffer(text, np.uint8)
    blank = data <= ord(" ")
    edges = np.flatnonzero(blank[1:] != blank[:-1]) + 1
    starts, ends = edges[0::2].copy(), edges[1::2].copy()
    text_ends = len(_MARGIN) + np.cumsum([len(each) + 1 for each in texts])
    if (np.diff(np.searchsorted(starts, text_ends), prepend=0) != dim).any() or b"_" in text:
        return None  # `float` would take 1_0 for 10

    values, parsed = _plain_decimals(data, starts, ends)
    others = np.flatnonzero(~parsed)
    spans = zip(starts[others].tolist(), ends[others].tolist(), strict=True)
    try:
        values[others] = [float(text[start:end]) for start, end in spans]
    except ValueError:
        return None
    return values


def _plain_decimals(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each field's value, and whether it is a short `[-]DIGITS[.DIGITS]` so that counts."""
    negative = data.take(starts) == ord("-")
    starts = starts + negative
    whole, points, parsed = _leading_integers(data, starts)
    parsed &= (data.take(points) == ord(".")) | (points == ends)
    places = np.maximum(ends - points - 1, 0)
    parsed &= points - starts + places <= _EXACT_DIGITS
    places *= parsed

    fraction, all_digits = _trailing_integers(data, ends, np.minimum(places, 8))
    parsed &= all_digits
    if (long := np.flatnonzero(places > 8)).size:
        high, all_digits = _trailing_integers(data, ends[long] - 8, places[long] - 8)
        fraction[long] += high * 1e8
        parsed[long] &= all_digits
    scale = _POWERS_OF_TEN.take(places)
    return (whole * scale + fraction) / scale * (1 - 2 * negative.view(np.int8)), parsed


def _leading_integers(
    data: np.ndarray, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Reads digits from each start. Returns their value, their end, and whether there were any."""
    first = data.take(starts) - np.uint8(ord("0"))
    found = first < 10
    values, ends = first.astype(np.float64), starts + found
    going = np.flatnonzero(data.take(ends) - np.uint8(ord("0")) < 10)
    for _ in range(_EXACT_DIGITS):
        if not going.size:
            break
        values[going] = values[going] * 10 + (data[ends[going]] - ord("0"))
        ends[going] += 1
        going = going[data[ends[going]] - np.uint8(ord("0")) < 10]
    return values, ends, found


def _trailing_integers(
    data: np.ndarray, ends: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Reads up to 8 bytes before each end. Returns their value, and whether all are digits.

    The bytes are loaded as one 64-bit word. Three multiplications then merge neighbouring digits
    into pairs, pairs into fours, and fours into the number.
    """
    words = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))[ends - 8]
    digits = (words ^ 0x3030303030303030) & _LAST_BYTES.take(counts)
    all_digits = (digits | (digits + 0x7676767676767676)) & 0x8080808080808080 == 0
    pairs = (digits * (10 << 8 | 1) >> 8) & 0x00FF00FF00FF00FF
    fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000FFFF0000FFFF
    number = fours * (10_000 << 32 | 1) >> 32
    return number.view(np.int64).astype(np.float64), all_digits
