"""Several files, of mixed formats, read as one corpus."""

import json

import pytest

from mek.cli.main import main
from mek.errors import MekError
from mek.text import ReadOptions, read_corpus
from mek.text.audit import data_problems
from mek.training.prepare.data import read_splits
from tests.tasks import toy_files

IOB1 = "Ana I-PER\nLee I-PER\nleft O\n\nRome I-LOC\n"
IOBES = "Bo S-PER\nmet O\nCy B-PER\nLi E-PER\n"
SPANS = '\n{"text": "Hi Ida", "spans": [[3, 6, "PER"]]}\n'


@pytest.fixture
def files(write):
    return lambda *contents: [write(one, "abcdefghijkl"[at]) for at, one in enumerate(contents)]


def tags(corpus):
    return [" ".join(one.tags) for one in corpus.examples]


def test_formats_and_schemes_are_joined(files):
    paths = files(IOB1, SPANS, IOBES)
    corpus = read_corpus(paths)
    assert tags(corpus) == ["B-PER I-PER O", "B-LOC", "O B-PER", "B-PER O B-PER I-PER"]
    assert (corpus.scheme, corpus.format, corpus.warnings) == ("bio", "conll + jsonl", [])
    places = [(one.origin.path.name, one.line, one.opens_document) for one in corpus.examples]
    assert places == [("a", 1, False), ("a", 5, False), ("b", 2, True), ("c", 1, True)]
    assert read_corpus(paths[:1]) == read_corpus(paths[0])


def test_one_scheme_stays_and_a_file_without_entities_fits_any(files):
    corpus = read_corpus(files("It O\nrains O\n", IOBES, IOBES))
    assert (corpus.scheme, tags(corpus)[1]) == ("iobes", "S-PER O B-PER E-PER")


def test_unknown_tags_stay_unknown_in_the_common_scheme(files):
    corpus = read_corpus(files("Bo ?\nLi E-PER\nAl S-PER\n", f"{IOB1}\nJo ?\nWu I-PER\n"))
    assert (corpus.examples[0].tags, corpus.examples[0].unknown) == (["O", "I-PER", "B-PER"], {0})
    assert corpus.examples[-1].unknown == {0, 1}  # IOB1 does not say whether Wu opens the name


def test_files_that_cannot_be_joined(files, tmp_path):
    with pytest.raises(MekError, match=r"b: its tags mark no spans, but those of .*a do"):
        read_corpus(files(IOB1, "Ana\tNOUN\nleft\tVERB\n"))
    with pytest.raises(MekError, match="b: this looks like csv data for a classifier"):
        read_corpus(files(IOB1, "text,label\nA fine film,pos\n"))
    named, numbered = "text,label\nFine,pos\nDull,neg\n", "text,label\nGood,1\nBad,0\n"
    with pytest.raises(MekError, match=r"b: its labels \('0', '1'\).*--label_names"):
        read_corpus(files(named, numbered))
    corpus = read_corpus(files(named, numbered), None, ReadOptions(label_names=["neg", "pos"]))
    assert [one.label for one in corpus.examples] == ["pos", "neg"] * 2
    (tmp_path / "link").symlink_to(tmp_path / "a")
    with pytest.raises(MekError, match="link: this file is given twice"):
        read_corpus([tmp_path / "a", tmp_path / "link"])
    for nothing in ([], ""):
        with pytest.raises(MekError, match="a file's path"):
            read_corpus(nothing)


def test_labels_are_judged_over_all_files_and_lines_by_their_own(files):
    paths = files("text,label\nFine,pos\nGood,pos\n", "__label__neg Dull\n__label__neg Good\n")
    corpus = read_corpus(paths)
    assert corpus.warnings == []
    assert f"{paths[1]}, line 2: a duplicate of {paths[0]}, line 3" in data_problems(corpus)[-1]


def test_documents_come_from_marks_and_not_from_files(files):
    assert not read_corpus(files(*[f"{IOB1}\n" * 3] * 12)).has_documents
    corpus = read_corpus(files(f"-DOCSTART- O\n\n{IOB1}\n{IOB1}\n" * 12, SPANS * 3))
    assert corpus.has_documents
    assert all(one.opens_document for one in corpus.examples[-3:])


@pytest.mark.parametrize(
    ("compounds", "expected"), [(1, ["Rome", "-", "based"]), (3, ["Rome-based"])]
)
def test_the_tokeniser_is_fitted_to_tokens_and_spans_together(files, compounds, expected):
    spans = json.dumps({"text": "I don't like Rome-based", "spans": [[13, 17, "LOC"]]}) + "\n"
    paths = files("Ana B-PER\ndon't O\n\n" + "well-known O\n\n" * compounds, spans * 2)
    data = read_splits("tagger", paths, None, None, ReadOptions())
    assert data.tokenizer.split("don't Rome-based") == ["don't", *expected]
    assert data.training.examples[-1].tokens[:2] == ["I", "don't"]


def test_errors_name_each_mistake_by_its_file(tagger, files, tmp_path, capsys):
    paths = files("Ana B-LOC\nloves O\nRome B-LOC\n", '{"text": "Oslo", "spans": [[0, 4, "PER"]]}')
    data, errors = [f"--data={path}" for path in paths], tmp_path / "errors.jsonl"
    assert main(["evaluate", str(tagger.folder), *data, f"--errors={errors}", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["examples"] == 2
    mistakes = map(json.loads, errors.read_bytes().splitlines())
    assert [(one["file"], one["line"]) for one in mistakes] == [(str(path), 1) for path in paths]


@pytest.mark.parametrize("task", toy_files.FILES)
def test_the_zoos_tasks(files, task):
    paths = files(*[toy_files.FILES[task][1]()] * 2)
    one, both = read_corpus(paths[0], task), read_corpus(paths, task)
    assert [(e.line, e.texts) for e in both.examples] == [
        (e.line, e.texts) for e in one.examples
    ] * 2
    assert (both.format, both.warnings) == (one.format, [])


def test_roles_on_heads_and_on_spans_do_not_mix(files):
    with pytest.raises(MekError, match="b: it is conll2012 and .*a is conllu"):
        read_corpus(files(toy_files.head_roles(), toy_files.conll2012()), "srl")
