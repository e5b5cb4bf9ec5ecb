"""TREC with its fifty fine classes."""

import dataclasses

from experiments import trec
from experiments.launcher import launch

DATA_SET = dataclasses.replace(trec.DATA_SET, reading={})

if __name__ == "__main__":
    launch(DATA_SET)
