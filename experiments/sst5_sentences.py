"""SST-5 without its phrases: a small task, for studies that need many runs."""

import dataclasses

from experiments import sst5
from experiments.launcher import launch

DATA_SET = dataclasses.replace(
    sst5.DATA_SET,
    splits={**sst5.DATA_SET.splits, "train": "stsa.fine.train"},
    sha256={
        **sst5.DATA_SET.sha256,
        "stsa.fine.train": "9b52b5f686ed438d4d0274c385369251b3d579b578fddd340ba8a9bae2ca4bee",
    },
)

if __name__ == "__main__":
    launch(DATA_SET)
