"""`--unlabelled` and `--teacher`: what a student gains, and that it is kept only if it does."""

import dataclasses
import itertools
import json
import random

import numpy as np
import pytest
import tensorflow as tf
from numpy.testing import assert_allclose

import mek
import mek.crf
import mek.encoders
from mek import MekError, MekWarning
from mek.cli.main import main
from mek.runtime.chain import Chain
from mek.runtime.splitting import Splitter
from mek.tasks.classifier import Classifier, linear
from mek.tasks.tagger import Tagger
from mek.tasks.tagger.compiled_loss import taught_losses
from mek.text.corpus import Corpus, Example, ReadOptions
from mek.text.tokenizer import Tokenizer
from mek.text.unlabelled import read_raw_texts
from mek.training.teaching.altered_copies import altered_copies
from mek.training.teaching.raw_texts import draw_texts, new_examples
from mek.training.teaching.timing import Timing
from tests.contextual_models import write_transformer
from tests.training.test_compiled_steps import value_and_gradients
from tests.training.test_linear import FILLERS, TOPICS
from tests.training.test_resume import Notes

TAGGER = Tagger(Splitter(Tokenizer(), longest=4), ["PER", "LOC"], "bio")
SMALL = {"units": 8, "epochs": 5, "learning_rate": 0.03, "dropout": 0.1}
CODES = {
    topic: [f"{letter}{letter}{end}" for end in "qxz"]
    for topic, letter in zip(TOPICS, "jkv", strict=True)
}


def trained(reporter):
    return [one.split(",")[0].rstrip(".") for one in reporter.notes if one.startswith("Training")]


def texts(words_of, count, seed):
    chance = random.Random(seed)
    return [
        (" ".join([chance.choice(words_of[topic]), *chance.choices(FILLERS, k=4)]), topic)
        for topic in chance.choices(list(words_of), k=count)
    ]


@pytest.fixture(scope="module")
def knows_codes(train_topics):
    """It has learnt words that no table and no student's labelled data has."""
    return train_topics(texts(TOPICS, 60, 0) + texts(CODES, 90, 1))


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return f"transformer:{write_transformer(tmp_path_factory.mktemp('bert'))}"


def test_the_loss_and_its_gradient_match_a_sum_over_every_path():
    draw = np.random.default_rng(0)
    shapes = [(4, 3, 3), (3, 3), (3,), (3,)]
    scores = [tf.Variable(draw.normal(size=shape).astype("f4")) for shape in shapes]
    theirs = [draw.normal(size=shape).astype("f4") for shape in shapes]
    forbidden, lengths = np.float32([[0, 0, -np.inf], [0, 0, 0], [0, 0, 0]]), [3, 1, 3, 3]
    targets = np.pad(theirs[0], [(0, 0), (0, 0), (0, 1)], constant_values=1)
    targets[1, 1:] = 0
    allowed = {2: [[0], [1], [1]], 3: [[1], [0, 1, 2], [0, 2]]}  # gold, and partly known
    for row, tags in allowed.items():
        targets[row] = [[0 if tag in [*one, 3] else -np.inf for tag in range(4)] for one in tags]

    def path_scores(parts, row, paths):
        emissions, moves, start, end = parts
        return tf.stack([
            start[path[0]] + end[path[-1]] + sum(emissions[row, *pair] for pair in enumerate(path))
            + sum(moves[pair] for pair in itertools.pairwise(path))
            for path in paths
        ])  # fmt: skip

    def enumerated():
        losses = []
        for row, length in enumerate(lengths):
            paths = itertools.product(range(3), repeat=length)
            paths = [path for path in paths if (0, 2) not in itertools.pairwise(path)]
            own = path_scores(scores, row, paths)
            wanted = path_scores(theirs, row, paths)
            if row in allowed:
                fits = [path in itertools.product(*allowed[row]) for path in paths]
                wanted = tf.where(fits, tf.stop_gradient(own), -np.inf)
            losses.append(-tf.reduce_sum(tf.nn.softmax(wanted) * tf.nn.log_softmax(own)))
        return tf.stack(losses)

    def compiled():
        emissions, moves, start, end = (one + 0 for one in scores)
        output = mek.crf.pack(emissions, moves + forbidden, start, end, tf.sequence_mask(lengths))
        return taught_losses(Chain(theirs[1] + forbidden, *theirs[2:]), targets, output)

    with tf.GradientTape() as tape:
        value = enumerated()
        loss = tf.reduce_sum(value * tf.random.stateless_normal(tf.shape(value), [0, 1]))
    expected = [value, *map(tf.convert_to_tensor, tape.gradient(loss, scores))]
    for one, other in zip(value_and_gradients(compiled, *scores), expected, strict=True):
        assert_allclose(one, other, atol=1e-4)


def test_a_sample_is_bounded_has_no_repeats_and_starts_with_any_smaller_one():
    lines = [f"text {at % 500}" for at in range(2000)] + ["", "TEXT  1"]
    small, large = draw_texts(iter(lines), 100, 0), draw_texts(reversed(lines[:500]), 400, 0)
    assert len(small) == 50 and large[:50] == small
    assert len(draw_texts(lines, 10_000, 0)) == 500
    assert draw_texts(lines, 100, 1) != small


def test_a_labelled_sentence_is_left_out_of_a_raw_paragraph():
    dev = Corpus("dev", "tagger", "conll", [Example(0, ["Ana", "did", "n't", "go", "."])], "bio")
    raw = ["Omar came home. ANA didn't go. Omar came home.", ["Ana", "didn't", "go", "."]]
    assert [one.tokens for one in new_examples(TAGGER, raw, [dev])] == [
        ["Omar", "came", "home", "."]
    ]


def test_raw_text_may_come_with_labels_or_in_a_column(tmp_path):
    files = {
        "a.txt": ("Ana left\nOmar came\n", ["Ana left", "Omar came"]),
        "a.conll": (
            "Ana B-PER\nleft O\n\nOmar B-PER\ncame O\n",
            [["Ana", "left"], ["Omar", "came"]],
        ),
        "b.txt": ("red shoes\nblue hat\n\nold coat\n", ["red shoes", "blue hat", "", "old coat"]),
        "c.txt": (
            "pos\tAna left the town\nneg\tOmar came to it\n",
            ["Ana left the town", "Omar came to it"],
        ),
        "a.csv": ("id,text\n1,Ana left\n2,Omar came\n", ["Ana left", "Omar came"]),
    }
    for name, (content, expected) in files.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
        assert list(read_raw_texts(tmp_path / name, ReadOptions())) == expected
    rows = [("Ana left", "pos"), (["Omar"], ["B-PER"]), ["Ken", "came"], "Hello"]
    assert list(read_raw_texts(rows, ReadOptions())) == ["Ana left", ["Omar"], *rows[2:]]


def test_a_copy_swaps_a_mention_only_for_a_whole_one_of_its_type():
    rows = [("Ana Silva saw Rome", "B-PER I-PER O B-LOC"), ("Omar saw Oslo", "B-PER O B-LOC")]
    examples = [Example(0, words.split(), tags.split()) for words, tags in rows] * 10
    copies = altered_copies(TAGGER, Corpus("a", "tagger", "conll", examples, "bio"), 0)
    every = itertools.product(["Ana Silva", "Omar"], [" saw ", " "], ["Rome", "Oslo"])
    assert set(map(" ".join, copies)) == set(map("".join, every))


def test_a_student_learns_what_only_its_teacher_knew(train_topics, knows_codes):
    dev, raw = texts(CODES, 60, 2), [text for text, _ in texts(CODES, 200, 3)]
    model = train_topics(texts(TOPICS, 60, 4), dev=dev, unlabelled=raw, teacher=knows_codes)
    report = model.scores["teaching"]
    assert (report["kept"], report["teacher"], report["student"]) == ("student", 1, 1)
    assert report["plain"] < 0.6
    assert report["texts"] == len(set(raw) - dict(dev).keys())
    assert model.evaluate(texts(CODES, 30, 5))["accuracy"] == 1


def test_a_bad_teacher_leaves_just_the_model_that_no_flags_give(train_topics):
    names = list(TOPICS)
    wrong = train_topics(
        texts(dict(zip(names[1:] + names[:1], TOPICS.values(), strict=True)), 90, 0)
    )
    labelled, raw = texts(TOPICS, 60, 1), [text for text, _ in texts(TOPICS, 600, 2)]
    model = train_topics(labelled, unlabelled=raw, teacher=wrong.folder)
    report = model.scores["teaching"]
    assert report["kept"] == "plain" and report["student"] < report["plain"]
    assert model.predict(raw[:9]) == train_topics(labelled).predict(raw[:9])


def test_a_teacher_that_may_know_the_held_out_labels_gives_no_score(train_topics, knows_codes):
    arguments = {"train": texts(CODES, 90, 1), "teacher": knows_codes, "class_weights": "balanced"}
    with pytest.warns(MekWarning, match="Give --dev examples that the teacher has not seen"):
        scores = train_topics(**arguments).scores
    assert list(scores) == ["teaching"] and "student" not in scores["teaching"]
    assert scores["teaching"]["metric"] == "f1"
    with pytest.raises(MekError, match="may have learnt any fold"):
        mek.cross_validate("classifier", **arguments)


def test_a_stopped_run_carries_on_and_a_second_needs_no_teacher(train_topics, bert, tmp_path):
    raw = [text for text, _ in texts(TOPICS, 100, 7)]

    def run(notes, teacher=bert):
        labelled = texts(TOPICS, 60, 6)
        return train_topics(labelled, unlabelled=raw, teacher=teacher, reporter=notes, out=tmp_path)

    with pytest.raises(KeyboardInterrupt):
        run(first := Notes(stop_at="Training the teacher"))
    assert first.notes[1].endswith("That will take about 1 minute.")
    with pytest.raises(KeyboardInterrupt):
        run(other := Notes(stop_at="Training"), mek.encoders.load(bert).reduced(8, 1))
    assert trained(other) == ["Training the plain model"]
    model = run(second := Notes())
    assert trained(second) == ["Training the teacher", "Training the student"]
    assert model.scores["dev"]["of_trial"] and model.scores["dev"]["examples"] == 12
    assert not (model.folder / "encoders").exists()
    results = model.predict(raw)
    assert run(third := Notes()).predict(raw) == results
    assert trained(third) == [
        f"Training the {one}" for one in ("plain model", "trial student", "student")
    ]


def test_a_time_limit_bounds_the_text(train_topics, knows_codes, monkeypatch):
    monkeypatch.setattr(Timing, "seconds", lambda self, tokens: 1000 + tokens)
    arguments = {"unlabelled": [text for text, _ in texts(CODES, 900, 1)], "teacher": knows_codes}
    arguments |= {"train": texts(TOPICS, 60, 2), "dev": texts(CODES, 20, 3)}
    used = train_topics(**arguments, max_minutes=60).scores["teaching"]["texts"]
    assert 2000 / 6 < used <= 2000 / 5  # a text has five words, of which "it's" is two tokens
    with pytest.warns(MekWarning, match="so the model is the plain one. Raise --max_minutes"):
        assert train_topics(**arguments, max_minutes=1).scores["teaching"]["kept"] == "plain"


def test_a_joint_student_learns_tags_and_classes_from_soft_targets(toy):
    def rows(people, places, verbs):
        return [
            {
                "tokens": [one, verb, place, *["."] * stops],
                "tags": ["B-PER", "O", "B-LOC", *"O" * stops],
                "label": verb,
            }
            for one, verb, place, stops in itertools.product(people, verbs, places, range(3))
        ]

    verbs, settings = ["loves", "hates"], SMALL | {"embeddings": toy.embeddings}
    known = rows(["Ana", "Omar"], ["Rome", "Oslo"], verbs)
    new = [
        row | {"tags": ["B-LOC", "O", "B-PER", *row["tags"][3:]]}
        for row in rows("QWE", "789", verbs)
    ]
    teacher = mek.train("joint", (known + new) * 3, dev=new, **settings)
    raw = [row["tokens"] + ["."] * more for row in new for more in (3, 4)]
    model = mek.train("joint", known * 3, dev=new, unlabelled=raw, teacher=teacher, **settings)
    report = model.scores["teaching"]
    assert (report["plain"], report["teacher"]) == (0, 1) and report["student"] > 0.9


@pytest.mark.parametrize("better", [0, 1])
def test_a_default_teacher_keeps_the_encoder_with_the_lower_loss(
    better, train_topics, bert, tiny_elmo, monkeypatch
):
    sources, fit = [bert, f"elmo:{tiny_elmo}"], linear.fit
    name = mek.encoders.load(sources[better]).name

    def favour_one(task, texts, targets, features, encoders, **choices):
        fitted = fit(task, texts, targets, features, encoders, **choices)
        loss = 0.1 if any(one.name == name for one, _ in encoders) else 1 - len(encoders) / 2
        return dataclasses.replace(fitted, loss=loss)

    monkeypatch.setattr(Classifier, "teachers", dict.fromkeys(sources, 0))
    monkeypatch.setattr(linear, "fit", favour_one)
    raw = [text for text, _ in texts(TOPICS, 50, 9)]
    model = train_topics(texts(TOPICS, 45, 7 + better), unlabelled=raw)
    assert model.scores["teaching"]["source"] == name


def test_a_contextual_teacher_labels_copies_for_a_tagger(toy, bert, tmp_path, capsys):
    flags = {"train": toy.train_tags, "dev": toy.dev_tags, "out": tmp_path, "teacher": bert}
    flags |= SMALL | {"embeddings": toy.embeddings[1], "epochs": 2}
    assert main(["train", "tagger", *(f"--{name}={one}" for name, one in flags.items())]) == 0
    assert capsys.readouterr().out.startswith("Held-out F1: plain ")
    assert json.loads((tmp_path / "scores.json").read_bytes())["teaching"]["student"] > 0.9
    assert "A teacher read with transformer:" in (tmp_path / "README.md").read_text("utf-8")


def test_refusals(train_topics, knows_codes, tagger, tmp_path):
    two = texts(dict(list(TOPICS.items())[:2]), 40, 0)
    (tmp_path / "empty.txt").write_text("\n", encoding="utf-8")
    for arguments, message in [
        ({"teacher": knows_codes}, "do not both have 'weather'"),
        ({"teacher": tagger}, "is a model for another task"),
        ({"teacher": "bert"}, "no such teacher"),
        ({"unlabelled": tmp_path / "empty.txt"}, "holds no text"),
        ({"unlabelled": tmp_path / "none.txt"}, "no such file"),
        ({"max_minutes": 5}, "Add --unlabelled"),
        ({"teacher": "auto", "max_minutes": 0}, "above 0"),
    ]:
        with pytest.raises(MekError, match=message):
            train_topics(two, **arguments)
    with pytest.raises(MekError, match="They are for: tagger, classifier, joint"):
        mek.train("qa", "a.json", teacher="auto")
