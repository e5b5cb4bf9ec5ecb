import pytest

from mek.demo.data import SPLITS, read_split, write_split
from mek.text.corpus import read_corpus


def test_the_sample_reads_cleanly(tmp_path):
    for split in (*SPLITS, "more"):
        corpus = read_corpus(write_split(split, tmp_path), "tagger")
        assert len(corpus.examples) > 50
        assert corpus.warnings == []


def test_no_test_name_is_seen_in_training():
    training = " ".join(one["text"] for one in read_split("train") + read_split("more")).split()
    seen = {word.strip(".,!?:;\"'()").removesuffix("'s") for word in training}
    names = [
        sentence["text"][entity["start"] : entity["end"]]
        for sentence in read_split("test")
        for entity in sentence["entities"]
    ]
    assert len(names) > 200
    assert not {word for name in names for word in name.split() if word[0].isupper()} & seen


@pytest.mark.slow
def test_offline_it_says_so_and_trains_its_own_vectors(run_python, tmp_path):
    demo = run_python(
        *("-m", "mek", "demo", "--epochs=1", f"--out={tmp_path / 'model'}"),
        HF_HUB_OFFLINE="1",
        HF_HOME=str(tmp_path),
        MEK_CACHE=str(tmp_path / "cache"),
    )
    assert demo.returncode == 0, demo.stderr
    assert "offline" in demo.stderr
    assert "fastText (32 wide)" in demo.stderr
    assert "mek train tagger --train=" in demo.stdout
    assert (tmp_path / "model" / "mek.json").is_file()
