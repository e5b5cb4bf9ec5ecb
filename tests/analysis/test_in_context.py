import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

import mek
from mek.analysis import neighbors, neighbors_in_context, probe_senses, probe_tags
from mek.text import read_corpus

WORDS = ["we", "a", "play", "show", "run", "ball"]


class WordAndTheOneBefore:
    """Layer 0 is a token's own one-hot vector, and layer 1 that of the token before it."""

    def encode(self, texts):
        own = [np.eye(len(WORDS))[list(map(WORDS.index, text))] for text in texts]
        return [np.stack([rows, np.roll(rows, 1, axis=0)], axis=1) for rows in own]


def test_neighbors_in_context_follow_the_layer():
    sentences, use = [["we", "play"], ["a", "show"]], (["a", "play"], 1)
    for layer, word, sentence in ((0, "play", 0), (1, "show", 1)):
        (found,) = neighbors_in_context(WordAndTheOneBefore(), use, sentences, 1, layer)
        assert found == {"word": word, "similarity": 1, "sentence": sentences[sentence], "place": 1}


def test_static_neighbours_are_gensims():
    from gensim.models import KeyedVectors

    words, matrix = [f"w{at}" for at in range(50)], np.random.default_rng(0).normal(size=(50, 6))
    vectors = KeyedVectors(6)
    vectors.add_vectors(words, matrix)
    table = mek.vectors.from_arrays(words, matrix)
    wanted = dict(vectors.most_similar("w7", topn=4))
    found = {one["word"]: one["similarity"] for one in neighbors(table, "w7", 4)}
    assert list(found) == list(wanted) and found == pytest.approx(wanted, abs=2e-3)
    with pytest.raises(mek.MekError, match="has no vector for 'play'"):
        neighbors(table, "play")


def test_the_tag_probe_agrees_with_scikit_learn(tmp_path):
    random = np.random.default_rng(0)
    pairs = [(str(random.choice(WORDS[:2])), str(random.choice(WORDS[2:]))) for _ in range(99)]
    lines = [
        f"{first} X\n{word} {'VERB' if first == 'we' else 'NOUN'}\n\n" for first, word in pairs
    ]
    (tmp_path / "pos.conll").write_text("".join(lines), encoding="utf-8")
    corpus, encoder = read_corpus(tmp_path / "pos.conll"), WordAndTheOneBefore()
    tags = [tag for example in corpus.examples for tag in example.tags]
    layers = np.concatenate(encoder.encode(pairs)).swapaxes(0, 1)
    wanted = [RidgeClassifier(1e-3).fit(rows, tags).score(rows, tags) for rows in layers]
    assert probe_tags(encoder, corpus, corpus) == pytest.approx(wanted)
    assert wanted[0] < 0.9 < wanted[1]
    (tmp_path / "pos.conll").write_text("we X\nplay VERB\n\na X\nshow ?\n", encoding="utf-8")
    partly = read_corpus(tmp_path / "pos.conll", options=mek.text.ReadOptions(unknown_tag="?"))
    assert probe_tags(encoder, corpus, partly)[1] == 1


def test_the_sense_probe_finds_the_layer_that_sees_context():
    noun, verb = (["a", "play"], 1), (["we", "play"], 1)
    pairs = [(noun, noun, True), (noun, verb, False), (verb, verb, True), (verb, noun, False)]
    assert probe_senses(WordAndTheOneBefore(), pairs, pairs[:2]) == [0.5, 1]
