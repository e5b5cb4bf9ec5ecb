import json
import pickle

import pytest

from mek.cli.main import main


@pytest.fixture
def pets(tmp_path):
    path = tmp_path / "pets.txt"
    path.write_bytes("cat 1 2\ncat 3 4\nZürich\x1b[0m 5 6\n".encode())
    return str(path)


def test_list_shows_sets_and_licences(capsys):
    assert main(["vectors", "list"]) == 0
    assert "non-commercial" in capsys.readouterr().out
    assert main(["vectors", "list", "--json"]) == 0
    widths = {each["name"]: each["dim"] for each in json.loads(capsys.readouterr().out)["sets"]}
    assert (widths["glove-6b-100"], widths["w2v-30m-150"], widths["fasttext-LANG"]) == (
        100,
        150,
        300,
    )


def test_info_shows_notes_every_time_and_spells_out_escapes(pets, capsys):
    for _ in range(2):
        assert main(["vectors", "info", pets]) == 0
        shown = capsys.readouterr().out
        assert "GloVe text" in shown
        assert "duplicate words" in shown
        assert "Zürich\\x1b[0m" in shown


def test_info_as_json(pets, capsys):
    assert main(["vectors", "info", pets, "--json"]) == 0
    info = json.loads(capsys.readouterr().out)
    assert (info["name"], info["words"], info["dim"]) == ("pets.txt", 2, 2)
    assert "'cat', line 2" in info["warnings"][0]


def test_info_passes_on_the_pickle_flag(tmp_path, capsys):
    (tmp_path / "odd.pkl").write_bytes(pickle.dumps([]))
    assert main(["vectors", "info", str(tmp_path / "odd.pkl")]) == 1
    assert "--allow_pickle" in capsys.readouterr().err
    assert main(["vectors", "info", str(tmp_path / "odd.pkl"), "--allow_pickle"]) == 1
    assert "gensim finds no vectors" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "mek vectors list"),
        (["info"], "takes one set"),
        (["info", "glove6b100"], "glove-6b-100"),
    ],
)
def test_mistakes_get_a_short_message(arguments, message, capsys):
    assert main(["vectors", *arguments]) == 1
    captured = capsys.readouterr()
    assert not captured.out
    assert message in captured.err
