"""Keeps `mek serve` busy with many clients over loopback, and checks every reply.

    python -m experiments.benchmarks.serving

Each client sends one CoNLL-2003 test sentence at a time, and the next as soon as it is answered.
"""

import http.client
import itertools
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from absl import app, flags

import mek
from experiments.benchmarks.common import record
from experiments.benchmarks.models import model_folder
from experiments.conll2003 import DATA_SET as CONLL
from mek.text import read_corpus

MODELS = flags.DEFINE_string("models", "runs/benchmarks", "Keeps the models between runs.")
CLIENTS, SECONDS = 50, 60


def main(_: list[str]) -> None:
    folder = model_folder("full_size", MODELS.value)
    texts = [" ".join(one.tokens or []) for one in read_corpus(CONLL.file("test")).examples]
    cases = list(zip(texts, mek.load(folder).predict(texts), strict=True))

    def client(number: int) -> list[tuple[float, bool, bool]]:
        connection, outcomes = http.client.HTTPConnection("127.0.0.1", port, timeout=30), []
        for text, expected in itertools.cycle(cases[number::CLIENTS]):
            if (started := time.perf_counter()) > deadline:
                break
            connection.request("POST", "/predict", json.dumps({"texts": [text]}).encode())
            reply = connection.getresponse()
            body, waited = reply.read(), time.perf_counter() - started
            is_wrong = json.loads(body) != {"results": [expected]}
            outcomes.append((waited, reply.status != 200, is_wrong))
        return outcomes

    command = [sys.executable, "-m", "mek", "serve", str(folder), "--port=0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            port = int(server.stderr.readline().strip("/\n").rpartition(":")[2])
            deadline = time.perf_counter() + SECONDS
            with ThreadPoolExecutor(CLIENTS) as pool:
                waits, errors, wrong = np.vstack(list(pool.map(client, range(CLIENTS)))).T
        finally:
            server.terminate()
    results = {"clients": CLIENTS, "seconds": SECONDS, "requests": len(waits)}
    results |= {"errors": int(errors.sum()), "wrong_replies": int(wrong.sum())}
    results |= {f"p{n}_milliseconds": round(1000 * np.percentile(waits, n), 1) for n in (50, 99)}
    record("serving", results | {"exit_status": server.returncode})


if __name__ == "__main__":
    app.run(main)
