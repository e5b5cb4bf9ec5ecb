"""Each launcher's model has the paper's number of parameters, but for the named differences."""

import pytest

from experiments import published
from experiments.reports.sizes import paper_model_size

ROWS = [(data, row) for data, rows in published.TABLE_1.items() for row in rows]


@pytest.mark.parametrize(
    ("data", "row"), ROWS, ids=lambda value: "+".join(getattr(value, "embeddings", [value]))
)
def test_parameter_counts(data, row):
    assert sum(paper_model_size(data, row.embeddings).values()) == row.parameters
