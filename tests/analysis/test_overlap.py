import json

import numpy as np
import pytest
from gensim.models import KeyedVectors

import mek
from mek.analysis import coverage, neighbor_overlap, overlap
from mek.cli.main import main
from mek.vectors import from_arrays

WORDS = [f"w{number}" for number in range(300)]


def keyed_vectors(seed, words=WORDS):
    random = np.random.default_rng(seed)
    shared = np.random.default_rng(0).normal(size=(len(WORDS), 6))[: len(words)]
    vectors = KeyedVectors(6)
    vectors.add_vectors(words, shared + 0.3 * random.normal(size=shared.shape))
    return vectors


def test_overlap_equals_one_from_gensims_neighbours(monkeypatch):
    monkeypatch.setattr(overlap, "_ROWS_AT_ONCE", 7)
    first, second = keyed_vectors(1), keyed_vectors(2, WORDS[:250])
    probes = [*WORDS[:20], "w280", "absent"]

    def jaccard(word):
        if word not in second:
            return 0
        a, b = ({near for near, _ in kv.most_similar(word, topn=10)} for kv in (first, second))
        return len(a & b) / len(a | b)

    tokens = ["The", ","] * 9 + [word.upper() for word in probes] * 2 + WORDS[100:120]
    found = neighbor_overlap(*map(mek.vectors.load, (first, second)), tokens, words=len(probes))
    assert 0.1 < found == pytest.approx(np.mean(list(map(jaccard, probes))))


def test_a_rotated_copy_overlaps_wholly():
    random = np.random.default_rng(0)
    rows, (rotation, _) = random.normal(size=(300, 8)), np.linalg.qr(random.normal(size=(8, 8)))
    tables = from_arrays(WORDS, rows), from_arrays(WORDS, 5 * rows @ rotation)
    assert neighbor_overlap(*tables, WORDS[:50]) == 1


def test_coverage_counts_words_and_tokens():
    table = from_arrays(["the", "Rome"], [[1], [2]])
    tokens = ["The", "the", "the", "Rome", "cat"]
    assert coverage(table, tokens) == {"words": 1 / 3, "tokens": 3 / 5}
    assert coverage(table, tokens, lowercase=False) == {"words": 2 / 4, "tokens": 3 / 5}


@pytest.mark.parametrize(
    ("tokens", "options", "message"),
    [
        ("one string", {}, "split it first"),
        ([], {}, "is empty"),
        (["the", "."], {}, "only stop words"),
        (["w1"], {"words": 0}, "words=0"),
        (["w1"], {"neighbors": 0}, "neighbors=0"),
    ],
)
def test_bad_arguments(tokens, options, message):
    table = from_arrays(["w1"], [[1]])
    with pytest.raises(mek.MekError, match=message):
        neighbor_overlap(table, table, tokens, **options)


def test_the_command_compares_every_pair(toy, tmp_path, capsys):
    lower, cased = map(str, toy.embeddings)
    command = ["vectors", "compare", lower, cased, lower, "--neighbors=2"]
    assert main([*command, f"--data={toy.train_tags}", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [table["words"] for table in report["tables"]] == [1, 4 / 12, 1]
    assert len(report["overlaps"]) == 3
    assert report["overlaps"][1] == {"tables": ["lower.txt", "lower.txt"], "overlap": 1}

    (tmp_path / "raw.txt").write_text("Ana loves cats.\n", encoding="utf-8")
    assert main([*command, f"--data={tmp_path / 'raw.txt'}", "--unlabelled", "--nolowercase"]) == 0
    assert ["cased.txt", "5", "75.0%", "75.0%"] in map(
        str.split, capsys.readouterr().out.split("\n")
    )

    assert main(command) == 1
    assert "--data is missing" in capsys.readouterr().err
