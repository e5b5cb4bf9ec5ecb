"""Snips: the intents of requests to a voice assistant."""

import dataclasses

from experiments import snips_slots
from experiments.launcher import launch

DATA_SET = dataclasses.replace(
    snips_slots.DATA_SET,
    task="classifier",
    metric="accuracy",
    embeddings=["googlenews-300", "glove-840b-300"],
    paper_settings={"encoder": "conv"},
)

if __name__ == "__main__":
    launch(DATA_SET)
