"""OntoNotes 5, with the CoNLL-2012 split: semantic roles on spans, by highway LSTMs."""

from experiments import ontonotes
from experiments.launcher import launch

DATA_SET = ontonotes.whole_layout("srl", ["glove-6b-100"])

if __name__ == "__main__":
    launch(DATA_SET)
