"""Trains entailment, question answering, semantic roles and coreference on four sets of vectors.

    python -m experiments.zoo STUDY ... [flags of experiments.sweep]

The studies are snli, biattentive, squad, srl, coref and mixing. They need
`python -m experiments.pretrain elmo cove`. notebooks/zoo.ipynb shows the results.
"""

import sys

from experiments.contextual import COVE, CRAWL, ELMO, EXPLOSION, GLOVE, MIXES
from experiments.studies import Trial, run_studies
from experiments.sweeps.records import RESULTS

RECORDS = RESULTS / "zoo"

_INPUTS = {
    "One table": (CRAWL,),
    "Three tables": (CRAWL, GLOVE, EXPLOSION),
    "+ CoVe": (CRAWL, COVE),
    "+ ELMo": (CRAWL, ELMO),
}


def _on_each_input(row: str, data: str) -> list[Trial]:
    return [Trial(row, column, data, tables, {}) for column, tables in _INPUTS.items()]


STUDIES = {
    "snli": _on_each_input("SNLI", "snli"),
    "biattentive": [  # the two that CoVe's paper compares
        Trial("SNLI, biattentive", column, "snli", _INPUTS[column], {"encoder": "bcn", "units": 64})
        for column in ("One table", "+ CoVe")
    ],
    "squad": _on_each_input("SQuAD", "squad"),
    "srl": _on_each_input("Roles", "srl"),
    "coref": _on_each_input("Coreference", "coref"),
    "mixing": [
        Trial("Roles", "Baseline", "srl", (CRAWL,), {}),
        *(Trial("Roles", column, "srl", (CRAWL, ELMO), more) for column, more in MIXES.items()),
    ],
}

if __name__ == "__main__":
    sys.exit(run_studies(STUDIES, RECORDS, sys.argv[1:], str(__doc__)))
