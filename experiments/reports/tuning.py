"""Lists the tuning runs, which never read test data.

python -m experiments.reports.tuning
"""

import pandas as pd

from experiments.reports.scores import label
from experiments.sweeps.records import RESULTS, read_records


def tuning_scores() -> pd.DataFrame:
    """Returns the mean dev score and CPU time of each set-up."""
    runs = pd.DataFrame(
        {
            "data": record["data"],
            "tables": label(record["embeddings"]),
            "flags": " ".join(f"--{name}={value}" for name, value in record["overrides"].items()),
            "dev": 100 * record["scores"]["dev"][record["metric"]],
            "seconds": record["cpu_seconds"],
        }
        for record in read_records(RESULTS / "tuning")
    )
    return runs.groupby(["data", "tables", "flags"]).agg(
        dev=("dev", "mean"), cpu_seconds=("seconds", "mean"), seeds=("dev", "size")
    )


if __name__ == "__main__":
    print(tuning_scores().round(2).to_csv(sep="\t"), end="")
