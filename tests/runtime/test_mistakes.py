import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mek
from mek.cli.main import main
from mek.runtime.mistakes.kinds import pair_errors
from mek.text.schemes import Span

RISKY = "<img src=x><script>document.title='run'</script>"
# The model finds each person and place, so these labels make one error of each kind, and a second.
DATA = [
    (["Ana", "Silva", "loves", "Rome"], ["B-PER", "O", "O", "B-LOC"]),
    (["Ken", "hates", "Oslo"], ["B-PER", "O", "B-PER"]),
    (["Omar", "loves", "Oslo"], ["B-PER", "O", "B-PER"]),
    (["Ken", "hates", "Rome", "."], ["B-PER", "B-LOC", "O", "O"]),
]
SPANS = st.sets(
    st.builds(
        lambda a, n, b: Span(a, a + n, b),
        st.integers(0, 5),
        st.integers(1, 3),
        st.sampled_from("AB"),
    )
)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(SPANS, SPANS)
def test_each_wrong_entity_is_in_one_pair_and_none_is_left_beside_another(gold, predicted):
    pairs = pair_errors(gold, predicted)
    assert sorted(one.gold for one in pairs if one.gold) == sorted(gold - predicted)
    assert sorted(one.predicted for one in pairs if one.predicted) == sorted(predicted - gold)
    missed, spurious = (
        {at for one in pairs if one.kind == kind for at in range(*(one.gold or one.predicted)[:2])}
        for kind in ("missed", "spurious")
    )
    assert missed.isdisjoint(spurious)


def test_errors_are_counted_by_kind_and_by_novelty(tagger):
    scores = tagger.evaluate(DATA, commonest=1)
    assert scores["errors"] == {"wrong_boundary": 1, "wrong_type": 2, "missed": 1, "spurious": 1}
    sides = {
        "gold": {"text": "Oslo", "label": "PER"},
        "predicted": {"text": "Oslo", "label": "LOC"},
    }
    assert scores["commonest"]["wrong_type"] == [sides | {"count": 2}]
    assert (scores["seen"]["support"], scores["seen"]["recall"]) == (7, 4 / 7)
    assert (scores["new"]["support"], scores["new"]["recall"]) == (1, 0)


def test_the_folder_keeps_no_text_of_an_entity(tagger):
    assert "Rome" not in json.dumps(tagger.scores) + (tagger.folder / "mek.json").read_text("utf-8")


def test_the_command_prints_the_commonest(tagger, tmp_path, capsys):
    mek.convert(DATA, "conll", data := tmp_path / "a.conll")
    assert main(["evaluate", str(tagger.folder), f"--data={data}"]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["wrong", "type", "2"] in lines and [
        "1",
        "Ana",
        "(PER)",
        "Ana",
        "Silva",
        "(PER)",
    ] in lines


def test_a_report_replaces_only_a_report(tagger, tmp_path):
    for _ in range(2):
        tagger.evaluate(DATA, report=tmp_path / "a.html")
    (tmp_path / "mine.html").write_bytes(b"<!doctype html>")
    with pytest.raises(mek.MekError, match="holds something else"):
        tagger.evaluate(DATA, report=tmp_path / "mine.html")


def test_the_report_marks_and_filters_errors(tagger, page, tmp_path):
    tagger.evaluate(DATA, report=(path := tmp_path / "a.html"))
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())

    def shown():
        return page.locator("li:visible b").all_text_contents()

    assert (len(shown()), page.get_by_role("status").text_content()) == (5, "Showing 5 of 5.")
    page.get_by_label("Kind").select_option("wrong boundary")
    assert page.locator("li:visible mark").all_text_contents() == ["AnaPER", "Ana SilvaPER"]
    page.locator('button[data-gold="PER"][data-predicted="LOC"]').click()
    assert shown() == ["wrong type"] * 2
    page.locator('button[data-gold="O"][data-predicted="PER"]').click()
    assert shown() == ["wrong boundary"]
    page.get_by_role("button", name="Show all").click()
    page.get_by_label("Text").fill("omar")
    assert shown() == ["wrong type"]
    page.get_by_label("Text").fill("")
    page.get_by_label("Entity").select_option("new")
    assert shown() == ["missed"]
    assert requests == [path.as_uri()]


@pytest.mark.filterwarnings("ignore::mek.MekWarning")
@pytest.mark.parametrize("task", ["tagger", "classifier"])
def test_text_and_labels_stay_text_in_the_report(task, page, request, tmp_path):
    label = f'"{RISKY}'
    rows = {
        "tagger": [*DATA, ([RISKY, "Rome"], [f"B-{label}", "O"])],
        "classifier": [("Ana loves Rome", "happy"), (RISKY, label)],
    }
    request.getfixturevalue(task).evaluate(rows[task], report=(path := tmp_path / "a.html"))
    page.goto(path.as_uri())
    page.get_by_label("Gold label").select_option(label)
    assert RISKY in page.locator("li:visible > :last-child").text_content()
    assert (page.locator("img, script").count(), page.title()) == (1, "Errors on data")
