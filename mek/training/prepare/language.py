"""Finds the training data's language, and the default sources that suit it."""

import re
from collections import Counter

import mek.vectors
from mek.errors import MekError
from mek.reporting import Reporter
from mek.tasks.settings import DEFAULT_TABLES
from mek.text.corpus import Corpus
from mek.text.tokenizer.unspaced import join_tokens
from mek.vectors.hub.scripts import scripts_in_use, with_scripts

ENGLISH = "en"

_MULTILINGUAL_MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MULTILINGUAL = {
    "sentence-transformers/all-MiniLM-L6-v2": _MULTILINGUAL_MINILM,
    "intfloat/e5-small-v2": _MULTILINGUAL_MINILM,
    "distilbert/distilgpt2": "google-bert/bert-base-multilingual-cased",
    "google-bert/bert-base-cased": "google-bert/bert-base-multilingual-cased",
}
_CODE = re.compile(r"([a-z]{2,3})(?:[-_]\w+)*")
_PASSAGES, _PASSAGE_LENGTH = 30, 300
_SURE = 0.9
_KINDRED = 3  # languages that may share the probability, as Danish and the two Norwegians do
_NO_OTHER = (ENGLISH, "zxx")  # the second is for text in no language
_MOST_EXAMPLES, _MOST_OF_A_TEXT = 5000, 20_000


def language_code(given: str) -> str:
    if not (match := _CODE.fullmatch(str(given).strip().lower())):
        raise MekError(f"--language must be a code such as en, de or zh. Received: {given!r}.")
    return ENGLISH if match[1] == "eng" else match[1]


def detect_language(training: Corpus) -> str:
    """It is English unless a third of some passages, from all over the data, are surely not."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    text = _sample(training)
    starts = range(0, len(text), max(_PASSAGE_LENGTH, len(text) // _PASSAGES))
    votes = [identifier.rank(text[at : at + _PASSAGE_LENGTH])[:_KINDRED] for at in starts]
    others = Counter(
        ranked[0][0]
        for ranked in votes
        if sum(chance for code, chance in ranked if code not in _NO_OTHER) >= _SURE
    )
    return others.most_common(1)[0][0] if 3 * others.total() > len(votes) else ENGLISH


def for_language(source: str, language: str) -> str:
    """Returns the counterpart of one of mek's default English tables or encoders."""
    kind, _, model = source.partition(":")
    return source if language == ENGLISH else f"{kind}:{_MULTILINGUAL.get(model, model)}"


def default_tables(language: str, training: Corpus, reporter: Reporter) -> list[mek.vectors.Table]:
    """Multilingual ones keep only the subwords of the data's scripts."""
    names = [for_language(name, language) for name in DEFAULT_TABLES]
    reason = "" if language == ENGLISH else f", for text in {language}. --language overrides that"
    reporter.note(f"No --embeddings: using {' and '.join(names)}{reason}.")
    tables = [mek.vectors.load(name, reporter=reporter) for name in names]
    if language == ENGLISH:
        return tables
    scripts = scripts_in_use(_sample(training))
    return [with_scripts(table, *scripts) for table in tables]


def _sample(corpus: Corpus) -> str:
    examples = corpus.examples[:: len(corpus.examples) // _MOST_EXAMPLES + 1]
    texts = ([join_tokens(one.tokens)[0]] if one.tokens else one.texts for one in examples)
    return " ".join(text[:_MOST_OF_A_TEXT] for own in texts for text in own)
