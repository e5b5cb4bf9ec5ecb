import json

import pytest

from experiments import published
from experiments.sweeps.identity import ROOT
from experiments.sweeps.records import read_records, write_record

pytest.importorskip("pandas", reason="needs the notebooks extra")

from experiments.reports import claims, contextual, plots, scores, zoo

CELLS = [("sst2", ("a",)), ("sst2", ("b",)), ("sst2", ("a", "b"))]


def add_runs(folder, embeddings, accuracies, **changes):
    for seed, accuracy in enumerate(accuracies):
        record = {
            "key": f"{len(read_records(folder))}",
            "data": "sst2",
            "embeddings": embeddings,
            "recipe": "fast",
            "overrides": {},
            "seed": seed,
            "settings": {"seed": seed},
            "files": {"train": {"name": "train", "sha256": "0"}},
            "vectors_sha256": embeddings,
            "metric": "accuracy",
            "scores": {"test": {"accuracy": accuracy}},
        }
        write_record(record | changes, folder)


def test_table_3_follows_from_table_1_and_some_gains_are_within_noise():
    gains = scores.best_gains(scores.published_scores(published.TABLE_1)).set_index("data")
    assert gains["relative %"].round(2).to_dict() == published.TABLE_3
    assert list(gains.index[gains["p"] < 0.05]) == ["conll2003", "wnut17", "twpos"]
    assert list(gains.index[gains["p"] > 0.05]) == ["snips_slots", "sst2", "snips_intent"]
    assert list(gains.index[gains["p"].isna()]) == ["ontonotes", "agnews"]  # a misprinted std


def test_a_record_from_before_a_setting_is_pooled_with_those_that_have_its_default(tmp_path):
    add_runs(tmp_path, ["a"], [0.80])
    add_runs(tmp_path, ["a"], [0.82], settings={"lstm_bits": 16, "mix": ["auto"]})
    add_runs(tmp_path, ["a"], [0.10], settings={"lstm_bits": 8})
    assert sorted(scores.our_scores(CELLS, tmp_path)["mean"]) == pytest.approx([10, 81])


def test_only_runs_that_differ_in_their_seed_are_pooled(tmp_path):
    add_runs(tmp_path, ["a"], [0.80, 0.82])
    add_runs(tmp_path, ["b"], [0.70, 0.72])
    add_runs(tmp_path, ["a", "b"], [0.90, 0.91, 0.92])
    add_runs(tmp_path, ["a", "b"], [0.99], overrides={"epochs": 1})
    add_runs(tmp_path, ["b"], [0.10], vectors_sha256=["another"])
    add_runs(tmp_path, ["b"], [0.20], settings={"units": 3})
    add_runs(tmp_path, ["c"], [0.99])
    ours = scores.our_scores(CELLS, tmp_path)
    assert sorted(ours["mean"]) == pytest.approx([10, 20, 71, 81, 91, 99])
    (gain,) = scores.best_gains(ours).to_dict("records")
    assert (gain["against"], gain["gain"], gain["runs"]) == (("a",), pytest.approx(10), 2)
    assert scores.gains_over(ours).to_dict("records") == [gain]
    assert len(scores.with_company(ours)) == len(ours) - 1

    both = scores.beside(ours, scores.published_scores(published.TABLE_1))
    assert len(plots.plot_seeds(both).axes) == 8
    spreads = scores.for_reading(both)["std"].to_dict()
    assert spreads["SST-2", "mek, fast recipe, epochs=1", "a + b"] == ""


def test_a_claim_holds_only_beyond_the_noise_of_seeds(tmp_path):
    runs = {
        ("a",): [0.80, 0.81, 0.82],
        ("a", "b"): [0.90, 0.91, 0.92],
        ("a", "random:b"): [0.89, 0.90, 0.91],
        ("a", "complement:b"): [0.96, 0.97, 0.98],
        ("a", "matched:b"): [0.99],
    }
    for tables, accuracies in runs.items():
        add_runs(tmp_path, list(tables), accuracies)
    ours = scores.our_scores([("sst2", tables) for tables in runs], tmp_path)
    # With a standard deviation of 1 on both sides, the margin is t(4) * sqrt(2 / 3) = 2.27.
    assert claims.of_table_4(ours)["mek, fast recipe"].tolist() == [
        "within noise: +1.00 (-1.27 to +3.27)",
        "does not hold: -6.00 (-8.27 to -3.73)",
        "cannot be tested: +18.00",
    ]
    assert claims.of_table_3(ours[:2]).iloc[0, 0] == "holds: +10.00 (+7.73 to +12.27)"


def test_a_study_finds_only_its_own_records(tmp_path):
    tables = ["glove.6B.100d.txt", "elmo:small-elmo"]
    for accuracies, more in (([0.8, 0.9], {"mix": ["last"]}), ([0.1], {"epochs": 1})):
        add_runs(tmp_path, tables, accuracies, data="twpos", overrides={"units": 100} | more)
    mixes = [{"placement": "input", "shares": [0.25, 0.75]}]
    add_runs(tmp_path, tables, [0.7], data="twpos", overrides={"units": 100}, mixes=mixes)
    found = contextual.study_scores("mixing", folder=tmp_path).loc["TW-POS"].dropna()
    assert found.to_dict() == pytest.approx({"Last layer": 85, "All, λ=0.001": 70})
    shares = contextual.mix_shares("mixing", folder=tmp_path)
    assert shares == {"TW-POS, All, λ=0.001 (input)": [0.25, 0.75]}
    assert [text.get_text() for text in contextual.plot_mixes(shares).axes[0].texts] == [
        "0.25",
        "0.75",
    ]


def test_the_zoos_table_has_each_run_in_its_own_cell(tmp_path):
    add_runs(tmp_path, ["crawl.300d.bin"], [0.7], data="snli")
    add_runs(
        tmp_path, ["crawl.300d.bin"], [0.6], data="snli", overrides={"encoder": "bcn", "units": 64}
    )
    table = zoo.in_company(zoo.comparison(folder=tmp_path))
    assert table["One table"].dropna().to_dict() == pytest.approx(
        {"SNLI": 70, "SNLI, biattentive": 60}
    )
    assert table.loc["SNLI", "Published: + ELMo"] == 88.7
    assert table.loc["SNLI", "Trivial"] == pytest.approx(100 / 3, abs=1)


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_stored_after_one_clean_run(path):
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    outputs = [output for cell in cells for output in cell["outputs"]]
    assert outputs
    assert not [
        out for out in outputs if out["output_type"] == "error" or out.get("name") == "stderr"
    ]
