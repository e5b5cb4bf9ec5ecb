"""OntoNotes 5, with the CoNLL-2012 split: coreference, by span ranking."""

from experiments import ontonotes
from experiments.launcher import launch

DATA_SET = ontonotes.whole_layout("coref", ["glove-840b-300"])

if __name__ == "__main__":
    launch(DATA_SET)
