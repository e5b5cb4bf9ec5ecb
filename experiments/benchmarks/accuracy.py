"""Scores the default recipe on five data sets, with GloVe and explosion, over three seeds.

    python -m experiments.benchmarks.accuracy

The runs are part of the sweep of Table 1, and share its records, so none is made twice.
"""

import sys

from experiments import sweep
from experiments.reports.scores import our_scores
from experiments.stand_ins import EXPLOSION, GLOVE

PAIR = (str(GLOVE), str(EXPLOSION))
CELLS = [
    ("conll2003", PAIR[:1]),
    *((data, PAIR) for data in ("conll2003", "snips_slots", "twpos", "sst2", "snips_intent")),
]


def main() -> int:
    statuses = [
        sweep.main(
            [f"--data={data}", f"--embeddings={','.join(tables)}", "--recipe=fast", "--seeds=3"]
        )
        for data, tables in CELLS
    ]
    print(our_scores(CELLS).drop(columns="scores").round(2).to_string(index=False))
    return max(statuses)


if __name__ == "__main__":
    sys.exit(main())
