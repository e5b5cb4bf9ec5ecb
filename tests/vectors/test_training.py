import random

import numpy as np
import pytest

import mek.vectors
from mek.cli.main import main

GROUPS = [["кошка", "собака", "eats", "sleeps"], ["Zürich", "Oslo", "lies", "north"]]


@pytest.mark.parametrize("subwords", [True, False])
def test_words_in_like_company_get_like_vectors(tmp_path, capsys, subwords):
    chance = random.Random(0)
    lines = [" ".join(chance.choices(GROUPS[at % 2], k=8)) for at in range(1500)]
    long_line = " ".join(["eats"] * 10_000 + ["last"] * 3)
    (tmp_path / "a.txt").write_text("\n".join([*lines, long_line]), encoding="utf-8")
    out = tmp_path / "new" / "mine.bin"
    command = ["vectors", "train", str(tmp_path / "a.txt"), f"--out={out}", "--dim=8"]
    assert main([*command, f"--subwords={subwords}", "--threads=1"]) == 0
    assert "only 22,003 tokens will be weak" in capsys.readouterr().err
    assert list(out.parent.iterdir()) == [out]

    table = mek.vectors.load(out)
    assert (table.dim, len(table), "кошки" in table) == (8, 9, subwords)
    rows = table.lookup(["кошка", "собака", "Oslo"])
    cat, dog, oslo = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    assert cat @ dog > cat @ oslo + 0.2
    assert main(command) == 1
    assert "exists already" in capsys.readouterr().err


def test_too_little_text_or_unheeded_labels_write_nothing(toy, tmp_path, capsys):
    flags = [f"--out={tmp_path / 'mine.bin'}", "--labelled", "--min_count=999"]
    assert main(["vectors", "train", str(toy.train_tags), *flags]) == 1
    assert "lower --min_count" in capsys.readouterr().err
    assert main(["vectors", "train", str(toy.train_tags), flags[0]]) == 1
    assert "Set --labelled" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
