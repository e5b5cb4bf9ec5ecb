import json
import pickle
import shutil
from pathlib import Path
from unittest import mock

import msgspec
import pytest

import mek
from mek import MekError
from mek.export.shrinking import write_small_copy
from mek.runtime.tag_set import TagSet


def same(first, second):
    """Tells whether results have equal labels, and scores within 1e-5."""
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if isinstance(first, list):
        return len(first) == len(second) and all(map(same, first, second))
    return abs(first - second) < 1e-5 if isinstance(first, float) else first == second


@pytest.fixture(params=["tagger", "classifier"])
def model(request):
    return request.getfixturevalue(request.param)


def found(result):
    return [(entity.text, entity.label, entity.start, entity.end) for entity in result.entities]


def test_a_taggers_result_has_the_documented_form(tagger):
    (result,) = tagger.predict(["Ana Silva loves Rome."])
    assert list(result) == ["text", "tokens", "entities"]
    assert list(result["tokens"][0]) == ["text", "start", "end", "tag", "confidence"]
    assert list(result["entities"][0]) == ["text", "label", "start", "end", "confidence"]
    assert [token.tag for token in result.tokens] == ["B-PER", "I-PER", "O", "B-LOC", "O"]
    assert found(result) == [("Ana Silva", "PER", 0, 9), ("Rome", "LOC", 16, 20)]
    assert 0.5 < result.entities[0].confidence <= result.tokens[0].confidence <= 1
    assert json.loads(json.dumps(result)) == result


def test_a_classifiers_result_has_the_documented_form(classifier):
    (result,) = classifier.predict(["Ana hates Rome."])
    assert list(result) == ["text", "label", "confidence", "scores"]
    assert result.label == "sad £"
    assert result.confidence == result.scores["sad £"] == pytest.approx(1 - result.scores["happy"])


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("\U0001f642 Ana loves Rome", [("Ana", "PER", 2, 5), ("Rome", "LOC", 12, 16)]),
        ("Zoe\u0308 loves Rome", [("Zoe\u0308", "PER", 0, 4), ("Rome", "LOC", 11, 15)]),
        ("Ana  loves\r\nAna", [("Ana", "PER", 0, 3), ("Ana", "PER", 12, 15)]),
        (["Ana", "loves", "東京"], [("Ana", "PER", 0, 3), ("東京", "LOC", 10, 12)]),
    ],
)
def test_offsets_point_into_the_callers_text(tagger, text, entities):
    assert set(entities) <= set(found(tagger.predict([text])[0]))


def test_tokenized_text_is_split_on_spaces_only(tagger):
    (result,) = tagger.predict([" Ana's  Rome."], tokenized=True)
    assert [(t.text, t.start, t.end) for t in result.tokens] == [("Ana's", 1, 6), ("Rome.", 8, 13)]


def test_batch_mates_change_nothing(model):
    others = ["Omar loves Oslo . " * 15 + "x" * 30, "", *["Ken hates Rome"] * 300]
    assert same(model.predict(["Ana left"])[0], model.predict([*others, "Ana left"])[-1])


def test_decomposed_accents_change_only_the_offsets(tagger):
    results = tagger.predict(["Zoë loves Zürich", "Zoe\u0308 loves Zu\u0308rich"])
    composed, decomposed = ([token.confidence for token in one.tokens] for one in results)
    assert decomposed == pytest.approx(composed, abs=1e-5)


def test_empty_texts_keep_their_places(model):
    texts = ["", "Ana left", "   ", [], [""]]
    results = model.predict(texts)
    assert [result.text for result in results] == ["", "Ana left", "   ", "", ""]
    assert same(model.predict([""])[0], results[0])
    assert model.predict([]) == []


def test_a_text_far_longer_than_any_in_training_is_tagged_whole(tagger):
    (result,) = tagger.predict([["Ana", "loves", "Rome", "."] * 1250])
    assert len(result.tokens) == 5000
    assert all(0 <= token.confidence <= 1 for token in result.tokens)


def test_a_word_that_only_the_vector_files_know_gets_its_own_vector(tagger, train_toy):
    texts = ["Lyon loves Ida", "Ida loves Lyon"]
    labels = [[entity.label for entity in result.entities] for result in tagger.predict(texts)]
    assert labels == [["LOC", "PER"], ["PER", "LOC"]]

    pruned = train_toy("classifier", prune=0, epochs=1)
    known, lost, unknown, other_case = pruned.predict(["Rome", "Lyon", "Qxz", "ROME"])
    assert lost.scores == unknown.scores != known.scores
    assert other_case.scores == pytest.approx(known.scores)


def test_n_best_lists_taggings_by_probability(tagger):
    empty, result = tagger.predict(["", "Ana loves"], n_best=100)
    assert empty.n_best == [{"tags": [], "entities": [], "probability": 1.0}]
    assert len(result.n_best) == 11  # nine without a two-token entity, and two with
    assert result.n_best[0].tags == [token.tag for token in result.tokens]
    assert same(result.n_best[0].entities, result.entities)
    probabilities = [tagging.probability for tagging in result.n_best]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)


def test_lazy_results_make_the_same_tokens_only_when_they_are_read(tagger, tmp_path):
    texts = ["Ana loves Rome .", "", "Oslo hates Ken Silva"]
    eager = tagger.predict(texts)
    with mock.patch.object(TagSet, "user_tags", autospec=True, side_effect=TagSet.user_tags) as spy:
        lazy = tagger.predict(texts, lazy=True)
        assert list(map(found, lazy)) == list(map(found, eager))
        assert [len(one.tokens) for one in lazy] == [4, 0, 4]
        assert not spy.called
        assert lazy[2].tokens[-1] == eager[2].tokens[-1]
        assert spy.called
    assert lazy[2].tokens[1:3] == eager[2].tokens[1:3]
    assert lazy == eager == pickle.loads(pickle.dumps(lazy))
    assert tagger.predict(texts, lazy=True, threshold=1) == tagger.predict(texts, threshold=1)
    tagger.write(lazy, tmp_path / "out.jsonl")
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())) == eager


@pytest.mark.parametrize("write", [json.dumps, msgspec.json.encode])
def test_a_json_writer_refuses_lazy_tokens_rather_than_lose_them(tagger, write):
    with pytest.raises(TypeError, match="LazySlice"):
        write(tagger.predict(["Ana loves Rome"], lazy=True))


def test_mistaken_calls_say_what_to_do(tagger, classifier):
    with pytest.raises(MekError, match=r"predict\(\[text\]\)"):
        tagger.predict("Ana left")
    with pytest.raises(MekError, match="Received: None"):
        tagger.predict([None])
    with pytest.raises(MekError, match="n_best is for taggers"):
        classifier.predict(["Ana left"], n_best=2)


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(MekError, match="is not a model folder"):
        mek.load(tmp_path)
    with pytest.raises(MekError, match="nowhere: no such folder"):
        mek.load(tmp_path / "nowhere")


def test_a_later_format_is_refused(tagger, tmp_path):
    copy = shutil.copytree(tagger.folder, tmp_path / "model")
    manifest = json.loads((copy / "mek.json").read_bytes()) | {"format_version": 99}
    (copy / "mek.json").write_text(json.dumps(manifest), encoding="utf-8")
    with pytest.raises(MekError, match="format 99.*Upgrade"):
        mek.load(copy)


def test_any_file_cut_in_half_is_named(tagger, tmp_path):
    copy = shutil.copytree(tagger.folder, tmp_path / "model")
    unread = {"model.keras", "scores.json", "history.json", "curves.png", "events.out.tfevents.mek"}
    unread |= {"README.md"}
    paths = [path for path in copy.rglob("*") if path.is_file() and path.name not in unread]
    assert len(paths) > 12
    for path in paths:
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        with pytest.raises(MekError, match=path.name):
            mek.load(copy)
        path.write_bytes(whole)


def test_memory_levels_off_over_many_calls_of_many_lengths(tagger, run_python):
    if not Path("/proc/self/statm").exists():
        pytest.skip("reads Linux's count of resident memory")
    script = """
import sys, mek.runtime.recent_words
mek.runtime.recent_words._MOST_BYTES = 10**6
model = mek.load(sys.argv[1])
for call in range(1000):
    model.predict([[f"w{call}x{at}" for at in range(1 + call % 200)]])
    if call in (399, 999):
        print(open("/proc/self/statm").read().split()[1])
"""
    early, late = map(int, run_python("-c", script, tagger.folder).stdout.split())
    assert late < 1.05 * early


def test_a_stored_word_gets_what_it_would_get_afresh(tagger, tmp_path):
    write_small_copy(tagger.folder, tmp_path, bits=16, prune=100, precompute=0)
    texts = ["Ana Silva loves Rome .", "ROME hates Qxz"]
    assert mek.load(tmp_path).predict(texts) == tagger.predict(texts)
