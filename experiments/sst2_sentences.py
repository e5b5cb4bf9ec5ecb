"""SST-2 without its phrases: a small task, for studies that need many runs."""

import dataclasses

from experiments import sst2
from experiments.launcher import launch

DATA_SET = dataclasses.replace(
    sst2.DATA_SET,
    splits={**sst2.DATA_SET.splits, "train": "stsa.binary.train"},
    sha256={
        **sst2.DATA_SET.sha256,
        "stsa.binary.train": "71c04bcc41291fa47454dd670df701b14ee9249156babeaac404cfe2c8d74338",
    },
)

if __name__ == "__main__":
    launch(DATA_SET)
