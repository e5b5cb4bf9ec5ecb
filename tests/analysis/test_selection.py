import json
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import normalize

import mek
from mek import MekError, MekWarning
from mek.analysis import diversity, select_embeddings
from mek.analysis.measures import MEASURES
from mek.cli.main import main
from mek.text import read_corpus
from mek.vectors import from_arrays

WORDS = ["".join(chr(0x430 + int(digit)) for digit in f"{n * 7919 % 9973:04}") for n in range(900)]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Each of two tables knows half of what decides a word's label."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("world")
    left, right = random.normal(size=(2, 900, 6))
    matrices = {
        "noise": random.normal(size=(900, 50)),
        "left": left,
        "copy": 9 * left @ ortho_group.rvs(6, random_state=0),
        "right": right,
    }
    score, texts = left[:, 0] + 0.7 * right[:, 0], random.integers(900, size=(3000, 3))
    tagged = ("".join(f"{WORDS[at]} {score[at] > 0}\n" for at in text) for text in texts)
    classed = (f"{score[t].sum() > 0} {' '.join(WORDS[at] for at in t)}" for t in texts)
    for name, lines in {"tagger": tagged, "classifier": classed}.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    tables = {name: from_arrays(WORDS, rows, name) for name, rows in matrices.items()}
    return SimpleNamespace(folder=folder, tables=tables, matrices=matrices)


@pytest.mark.parametrize("task", ["tagger", "classifier"])
def test_it_sees_through_noise_and_a_rotated_copy(world, task):
    sources = [*world.tables.values(), from_arrays(["foreign"], [[1.0]], "foreign")]
    with pytest.warns(MekWarning, match="foreign has a vector for none"):
        selection = select_embeddings(sources, world.folder / task)
    assert [table.name for table in selection["embeddings"]] == ["left", "right"]
    assert [table["verdict"] for table in selection["tables"]] == [
        "says nothing about the labels",
        "chosen",
        "holds nothing new",
        "chosen",
        "covers no word",
    ]


def test_it_says_which_candidates_it_cannot_tell_apart(world):
    noise = np.random.default_rng(1).normal(0, 0.5, (2, 900, 6))
    twins = [from_arrays(WORDS, world.matrices["left"] + noise[at], "ab"[at]) for at in range(2)]
    found = select_embeddings(
        [*twins, world.tables["right"]], world.folder / "tagger", max_tables=1
    )
    tied = {one["tables"][0]: one["is_tied"] for one in found["combinations"]}
    assert tied == {"a": True, "b": True, "right": False}
    assert found["combinations"][0]["explained"] - found["combinations"][1]["explained"] > 0.002


@pytest.mark.parametrize("limit", [{"max_tables": 1}, {"max_dim": 11}, {"max_megabytes": 0.02}])
def test_it_keeps_to_a_budget(world, limit):
    sources = [world.tables["right"], world.tables["left"]]
    selection = select_embeddings(sources, world.folder / "tagger", **limit)
    assert selection["embeddings"] == sources[1:]
    assert selection["tables"][0]["verdict"] == "would help, but is over the limits"


def test_when_there_is_nothing_to_choose_it_says_why(world):
    data = world.folder / "tagger"
    with pytest.raises(MekError, match="no table has a vector for any word"):
        select_embeddings([from_arrays(["foreign"], [[1.0]])], data)
    with pytest.raises(MekError, match="no table is small enough"):
        select_embeddings([world.tables["left"]], data, max_dim=2)
    with pytest.warns(MekWarning, match="the choice is a guess"):
        select_embeddings([world.tables["noise"]], data)


def test_the_command_and_auto_choose_from_the_cache(world, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("MEK_CACHE", str(tmp_path / "cache"))
    paths = [str(tmp_path / name) for name in ("noise", "left")]
    for name in ("noise", "left"):
        np.savetxt(tmp_path / name, np.c_[WORDS, world.matrices[name]], "%s", encoding="utf-8")
    data = world.folder / "classifier"
    assert main(["vectors", "select", *paths, f"--train={data}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["embeddings"] == paths[1:]
    (tmp_path / "noise").unlink()
    assert main(["vectors", "select", f"--train={data}"]) == 0
    shown = capsys.readouterr().out
    assert shown.endswith(f"--embeddings={paths[1]}\n") and "noise" not in shown

    model = mek.train("classifier", data, out=tmp_path / "m", embeddings="auto", epochs=1, units=2)
    tables = json.loads((model.folder / "mek.json").read_bytes())["features"]["tables"]
    assert [table["name"] for table in tables] == ["left"]


@pytest.mark.parametrize("measure", MEASURES)
def test_each_measure_runs_from_a_copy_to_an_unrelated_table(world, measure):
    left, copy, right = (world.tables[name] for name in ("left", "copy", "right"))
    assert diversity(left, copy, WORDS, measure=measure) < 0.001
    assert 0.95 < diversity(left, right, WORDS, measure=measure) <= 1


def test_measures_equal_their_definitions(world):
    left, right = world.matrices["left"], world.matrices["right"]
    both = np.hstack([left, right])
    assert MEASURES["unexplained"](left, both) == pytest.approx(0.5, abs=0.03)
    assert MEASURES["unexplained"](both, left) < 1e-6
    centring = np.eye(900) - 1 / 900
    a, b = (centring @ rows @ rows.T @ centring for rows in (left, both))
    cka = (a * b).sum() / np.sqrt((a * a).sum() * (b * b).sum())
    assert MEASURES["cka"](left, both) == pytest.approx(1 - cka)


def test_a_classifiers_estimate_is_a_ridge_regression_on_its_texts(world):
    corpus = read_corpus(world.folder / "classifier")
    rows = dict(zip(WORDS, normalize(world.matrices["left"]), strict=True))
    sums = [sum(rows[word] for word in one.text.split()) for one in corpus.examples]
    labels = [one.label == "True" for one in corpus.examples]
    expected = cross_val_score(RidgeCV(), sums, labels, cv=4, scoring="r2").mean()
    (found,) = select_embeddings([world.tables["left"]], corpus)["combinations"]
    assert found["explained"] == pytest.approx(expected, abs=0.005)


def test_a_few_texts_with_random_classes_are_not_explained(tmp_path):
    random = np.random.default_rng(0)
    table = from_arrays(WORDS, random.normal(size=(900, 400)))
    explained = []
    for _ in range(5):
        lines = (f"{at % 2} {' '.join(random.choice(WORDS, 5))}\n" for at in range(12))
        (tmp_path / "few").write_text("".join(lines), encoding="utf-8")
        with warnings.catch_warnings(action="ignore", category=MekWarning):
            explained.append(select_embeddings([table], tmp_path / "few")["combinations"][0])
    assert np.mean([one["explained"] for one in explained]) < 0
