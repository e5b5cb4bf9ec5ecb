"""What the benchmarks of `mek predict`'s memory share. It needs Linux."""

import os
import re
import subprocess
import sys
from pathlib import Path

from experiments.imdb import DATA_SET as IMDB
from mek.text import read_corpus


def reviews() -> list[str]:
    """Reviews have far more distinct words than news, and a tagger has seen few of them."""
    return [
        one.text or "" for split in IMDB.splits for one in read_corpus(IMDB.file(split)).examples
    ]


def peaks_of_predict(model: Path, argument: str) -> dict[str, int]:
    """Returns the peaks of all resident memory, with the model's mapped files, and of its own."""
    command = [sys.executable, "-m", "mek", "predict", str(model), argument]
    peaks, lines = {"VmHWM": 0, "RssAnon": 0}, 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.stdout and (output := os.read(process.stdout.fileno(), 1 << 16)):
            lines += output.count(b"\n")
            status = Path(f"/proc/{process.pid}/status").read_text(encoding="ascii")
            for name, kilobytes in re.findall(r"(VmHWM|RssAnon):\s*(\d+)", status):
                peaks[name] = max(peaks[name], int(kilobytes) * 1024 // 10**6)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"lines": lines, "peak_megabytes": peaks["VmHWM"], "private_megabytes": peaks["RssAnon"]}
