"""The spaCy component, and a pipeline's vectors as a table."""

import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mek
from mek import MekError

spacy = pytest.importorskip("spacy", reason="needs the spacy extra")

TEXTS = ["Ana Silva  loves Rome .", "", " \n", "Ken hates Oslo .\n\nZoë loves Zürich ."]


def with_mek(model, **config):
    nlp = spacy.blank("xx")
    nlp.add_pipe("mek", config={"model": str(model), **config})
    return nlp


def entities(doc):
    return [(one.start_char, one.end_char, one.label_) for one in doc.ents]


def test_entities_are_meks_own_on_spacys_tokens(tagger):
    docs, results = list(with_mek(tagger.folder).pipe(TEXTS, batch_size=3)), tagger.predict(TEXTS)
    assert len(docs[3].ents) == 4
    for doc, result in zip(docs, results, strict=True):
        assert entities(doc) == [(one.start, one.end, one.label) for one in result.entities]
        expected = [one.confidence for one in result.entities]
        assert_allclose(doc.spans["mek"].attrs["scores"], expected, atol=1e-4)


@pytest.mark.parametrize(("overwrite", "label"), [(False, "CITY"), (True, "LOC")])
def test_another_components_entities_stay_unless_overwritten(overwrite, label, tagger):
    nlp = with_mek(tagger.folder, overwrite=overwrite)
    nlp.add_pipe("entity_ruler", first=True).add_patterns([{"label": "CITY", "pattern": "Rome"}])
    doc = nlp(TEXTS[0])
    assert [one.label_ for one in doc.ents] == ["PER", label]
    assert [one.label_ for one in doc.spans["mek"]] == ["PER", "LOC"]


def test_a_classifier_fills_the_categories_and_may_be_unsaved(topics):
    nlp = spacy.blank("xx")
    nlp.add_pipe("mek").model = topics
    expected = topics.predict(["it's soup"])[0].scores
    copy = with_mek("gone").from_bytes(nlp.to_bytes())
    for one in (nlp, copy, pickle.loads(pickle.dumps(nlp))):
        assert one("it's soup").cats == expected


@pytest.mark.parametrize("source", ["", "gone"])
def test_spacy_may_probe_a_component_whose_model_cannot_be_opened(source):
    """spaCy looks for a protocol's attributes, in an order that varies between processes."""
    assert with_mek(source).get_pipe("mek").model is None


def test_a_saved_pipeline_stands_alone_with_no_import(tagger, tmp_path, run_python):
    source = tagger.save(tmp_path / "source")
    with_mek(source).to_disk(tmp_path / "pipeline")
    shutil.rmtree(source)
    script = "import spacy, sys; print(*spacy.load(sys.argv[1])('Ana loves Rome .').ents)"
    ran = run_python("-c", script, tmp_path / "pipeline")
    assert ran.stdout.split() == ["Ana", "Rome"], ran.stderr


def test_an_installed_pipelines_vectors_are_a_table(tmp_path, monkeypatch):
    nlp, package = spacy.blank("xx"), tmp_path / "xx_tiny"
    package.mkdir()
    nlp.to_disk(package / "xx_tiny-1.0.0")
    (package / "__init__.py").write_text("raise RuntimeError", encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(MekError, match="has no table of word vectors"):
        mek.vectors.load("spacy:xx_tiny")
    for word, vector in {"cat": [1, 2], "Zoë": [3, 4]}.items():
        nlp.vocab.set_vector(word, np.array(vector, "f"))
    nlp.vocab.vectors.add(nlp.vocab.strings.add("kitten"), row=0)
    nlp.to_disk(package / "xx_tiny-1.0.0")
    table, words = mek.vectors.load("spacy:xx_tiny"), ["cat", "kitten", "Zoë", "dog"]
    assert (table.name, len(table)) == ("spacy:xx_tiny", 3)
    assert_allclose(table.lookup(words), [nlp.vocab[word].vector for word in words])
    with pytest.raises(MekError, match="spacy download xx_absent"):
        mek.vectors.load("spacy:xx_absent")
