"""A `.spacy` file, which `spacy train` reads."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from mek.errors import missing_extra
from mek.text.readers.spacy_docs import SPANS_KEY
from mek.text.tokenizer import Tokenizer
from mek.text.writers.layout import Layout, Rows, chosen_classes


def write_doc_bin(rows: Rows, layout: Layout, file: BinaryIO) -> None:
    try:
        from spacy.tokens import Doc, DocBin
        from spacy.vocab import Vocab
    except ImportError as error:
        raise missing_extra(error, "spacy", "writing spaCy's format") from None
    docs, vocabulary = DocBin(), Vocab()
    for result, _ in rows:
        text = result["text"].encode(errors="replace").decode()
        tokens = result.get("tokens", ())
        edges = [(one["start"], one["end"]) for one in tokens] or Tokenizer().spans(text)
        doc = Doc(vocabulary, *_words_and_spaces(text, edges))
        _label(doc, result, layout)
        docs.add(doc)
    file.write(docs.to_bytes())


def _words_and_spaces(text: str, edges: list[tuple[int, int]]) -> tuple[list[str], list[bool]]:
    """Whatever lies between tokens, but for one space, is a token too, so that no text is lost."""
    words: list[str] = []
    spaces: list[bool] = []
    at = 0
    for start, end in [*edges, (len(text), len(text))]:
        if words and at < start and text[at] == " ":
            spaces[-1], at = True, at + 1
        for word in filter(None, (text[at:start], text[start:end])):
            words.append(word)
            spaces.append(False)
        at = end
    return words, spaces


def _label(doc: Any, result: Mapping[str, Any], layout: Layout) -> None:
    if layout.has_spans:
        from spacy.util import filter_spans

        spans = [doc.char_span(e["start"], e["end"], e["label"]) for e in result["entities"]]
        doc.ents = filter_spans(spans)
        if layout.inner_levels:
            doc.spans[SPANS_KEY] = spans
    elif layout.has_plain_tags:
        tags = {one["start"]: one["tag"] for one in result["tokens"]}
        for token in doc:
            token.tag_ = tags.get(token.idx) or ""
    if layout.has_classes:
        chosen = chosen_classes(result)
        doc.cats = {label: float(label in chosen) for label in [*result["scores"], *chosen]}
