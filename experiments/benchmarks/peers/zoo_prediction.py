"""Times a saved model on a job's inputs, with the mek on `PYTHONPATH`, and prints its results."""

import json
import sys
import time
from pathlib import Path

if __name__ == "__main__":
    job, started = json.loads(Path(sys.argv[1]).read_bytes()), time.perf_counter()
    import mek

    model = mek.load(job["model"])
    model.predict(job["inputs"][:1])
    ready = time.perf_counter()
    results = model.predict(job["inputs"][1:])
    times = {"seconds_to_start": ready - started, "seconds": time.perf_counter() - ready}
    print(json.dumps(times | {"results": results}))
