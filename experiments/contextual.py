"""Trains the models that compare contextual vectors with static tables, at sizes that suit a CPU.

    python -m experiments.contextual STUDY ... [flags of experiments.sweep]

The studies are transformer, quicker, classifiers, taggers, translation, mixing and shares. All but
the first two need `python -m experiments.pretrain`. notebooks/contextual.ipynb shows the results.
"""

import sys
from typing import Any

from experiments import stand_ins
from experiments.studies import Trial, run_studies
from experiments.sweeps.records import RESULTS

RECORDS = RESULTS / "contextual"

GLOVE, EXPLOSION, CRAWL = map(str, (stand_ins.GLOVE, stand_ins.EXPLOSION, stand_ins.CRAWL))
ELMO, COVE = f"elmo:{stand_ins.ELMO}", f"cove:{stand_ins.COVE}"
BERT = "transformer:google-bert/bert-base-cased"
MINILM = "transformer:sentence-transformers/all-MiniLM-L6-v2"
# Quicker ways to read CoNLL-2003 with a transformer.
QUICKER: dict[str, tuple[str, dict[str, int]]] = {
    "+ BERT in 8 bits": (BERT, {"encoder_bits": 8}),
    "+ 8 of its blocks": (BERT, {"encoder_bits": 8, "encoder_blocks": 8}),
    "+ MiniLM in 8 bits": (MINILM, {"encoder_bits": 8}),
}


_CLASSIFIED: dict[str, tuple[str, dict[str, Any]]] = {
    "TREC-6": ("trec", {}),
    "TREC-50": ("trec50", {}),
    "SST-2": ("sst2_sentences", {"encoder": "bcn", "epochs": 6}),
    "SST-5": ("sst5_sentences", {"epochs": 6}),
    "IMDb": ("imdb", {"max_tokens": 200, "epochs": 3}),
}
# CoVe beside a table adds only its states, so its column is [GloVe; CoVe].
_INPUTS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "Random": ((f"random:{CRAWL}",), {"finetune": [True]}),
    "GloVe": ((CRAWL,), {}),
    "+ n-grams": ((CRAWL, str(stand_ins.NGRAMS)), {}),
    "+ CoVe": ((CRAWL, COVE), {}),
    "+ ELMo": ((CRAWL, ELMO), {}),
}
MIXES: dict[str, dict[str, Any]] = {
    "Last layer": {"mix": ["last"]},
    "All, λ=1": {"mix_penalty": 1.0},
    "All, λ=0.001": {},
    "At input and output": {"placement": "both"},
    "At output": {"placement": "output"},
}


def _classifier(row: str, column: str, embeddings: tuple[str, ...], more: Any = ()) -> Trial:
    data, overrides = _CLASSIFIED[row]
    return Trial(row, column, data, embeddings, {"units": 64, **overrides, **dict(more)})


def _mixing(column: str, embeddings: tuple[str, ...], more: Any = ()) -> Trial:
    return Trial("TW-POS", column, "twpos", embeddings, {"units": 100, **dict(more)}, dev_only=True)


STUDIES: dict[str, list[Trial]] = {
    "transformer": [
        Trial("WNUT-17", "+ BERT", "wnut17", (GLOVE, EXPLOSION, BERT), {"epochs": 12}, "best"),
        Trial("CoNLL-2003", "+ BERT", "conll2003", (GLOVE, EXPLOSION, BERT), {"epochs": 8}, "best"),
    ],
    "quicker": [
        Trial("CoNLL-2003", name, "conll2003", (GLOVE, EXPLOSION, one), {"epochs": 8} | how, "best")
        for name, (one, how) in QUICKER.items()
    ],
    "classifiers": [
        _classifier(row, column, *_INPUTS[column]) for column in _INPUTS for row in _CLASSIFIED
    ],
    "taggers": [
        Trial("CoNLL-2003", column, "conll2003", (GLOVE, source), {})
        for column, source in {"+ CoVe": COVE, "+ ELMo": ELMO}.items()
    ],
    "translation": [
        _classifier(row, "+ CoVe, a quarter", (CRAWL, f"cove:{stand_ins.QUARTER_COVE}"))
        for row in _CLASSIFIED
        if row != "IMDb"
    ],
    "mixing": [
        _mixing("Baseline", (GLOVE,)),
        *(_mixing(column, (GLOVE, ELMO), more) for column, more in MIXES.items()),
    ],
    "shares": [
        Trial(f"{share:.0%}", column, "conll2003", embeddings, {"train_share": share})
        for share in (0.01, 0.1)
        for column, embeddings in {"GloVe": (GLOVE,), "+ ELMo": (GLOVE, ELMO)}.items()
    ],
}


if __name__ == "__main__":
    sys.exit(run_studies(STUDIES, RECORDS, sys.argv[1:], str(__doc__)))
