import numpy as np
import pytest
from numpy.testing import assert_allclose
from seqeval.metrics.sequence_labeling import get_entities

from mek import crf
from tests.crf.oracle import enumerate_paths, numpy, random_problem

MASK = np.array([[1, 1, 1, 1], [1, 1, 0, 1], [0, 1, 1, 0], [1, 0, 1, 1]], bool)
SPANS = [(start, end) for end in range(1, 6) for start in range(end)]


def entities(tags, path):
    """Reads a path's entities as seqeval does, with places that count masked tokens."""
    places = np.flatnonzero(path >= 0)
    found = get_entities([tags[tag] for tag in path[places]])
    return {(places[first], places[last] + 1, label) for label, first, last in found}


@pytest.mark.parametrize(
    "tags", [["O", "B-X", "I-X", "B-Y", "I-Y"], ["I-Y", "B-X", "I-X", "E-X", "S-X"]], ids=str
)
def test_span_probability_sums_the_paths_that_have_the_entity(tags):
    problem = random_problem(0, 1, MASK, len(tags))
    output = numpy(crf.pack(*problem))
    truth = [
        (np.exp(row.log_probabilities), [entities(tags, path) for path in row.paths])
        for row in enumerate_paths(problem)
    ]
    expected = [
        weights @ [(*span, "X") in found for found in readings]
        for span in SPANS
        for weights, readings in truth
    ]
    start, end = np.repeat(SPANS, len(MASK), axis=0).T
    found = crf.span_probability(np.tile(output, (len(SPANS), 1, 1)), start, end, "X", tags)
    assert_allclose(found, expected, atol=1e-5)
    assert np.count_nonzero(expected) > 20


def test_a_span_of_plain_tags_is_a_run_of_one_tag():
    problem = random_problem(0, 1, MASK[:1])
    (row,) = enumerate_paths(problem)
    expected = np.exp(row.log_probabilities) @ (row.paths[:, 1:3] == 1).all(axis=1)
    found = crf.span_probability(numpy(crf.pack(*problem)), 1, 3, "VERB", ["NOUN", "VERB", "ADJ"])
    assert_allclose(found, [expected], atol=1e-6)
