"""Runs a model that `mek export` wrote. It is written beside each export, and needs no mek.

It needs numpy, regex, and onnxruntime or tensorflow. An ONNX model with an `hf:` table also needs
tokenizers.
"""

import functools
import itertools
import json
import os
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import regex

Token = tuple[str, ...]  # a word, and its features if the model reads any

ZOO = ("entailment", "qa", "srl", "coref")
SIDES = ("first_", "second_")  # start the names of the inputs for two texts

_TOKENS_AT_ONCE = 4096
_PADDING, _UNKNOWN = 0, 1


class Export:
    """Opens a file that ends in `.onnx`, or a SavedModel's folder."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        path = Path(path)
        if path.is_dir() and (path / "model.onnx").is_file():
            path /= "model.onnx"
        beside = path / "model" if path.is_dir() else path
        self._stored = json.loads(beside.with_suffix(".vocabulary.json").read_bytes())
        self._token = regex.compile(self._stored["token_pattern"], regex.V1)
        self._run = (_SavedModel if path.is_dir() else _Onnx)(path, self._stored)
        self.zoo = _Zoo(self._run, self._stored, self._words)

    def split(self, text: str) -> list[str]:
        """Returns a text's tokens as the model splits them, in their plain spelling."""
        return self._token.findall(_respell(text, self._stored["plain"], "in_text"))

    def predict(self, texts: Iterable[Any]) -> list[dict[str, Any]]:
        """Takes strings or lists of tokens. With feature columns, a token is `(word, *features)`.

        Give a tagger a sentence a text: unlike mek, this does not cut a document into sentences.

        A result has `tokens`. A tagger's also has their `tags` and `confidences`. A classifier's
        has `label` and `scores`, and if a text may have several classes, `labels`.
        A model of nested entities also has `tags1` and `confidences1`, and so on, for each level.
        `_Zoo` describes the inputs and results of entailment, qa, srl and coref.
        """
        if isinstance(texts, str):
            raise ValueError("`texts` must be a list. For one text, call `predict([text])`.")
        if (task := self._stored.get("task")) in ZOO:
            return list(map(getattr(self.zoo, task), texts))
        sentences = list(map(self._tokens, texts))
        results = [{"tokens": [token[0] for token in tokens]} for tokens in sentences]
        for batch in _batches(list(map(len, sentences))):
            outputs = self._run([sentences[at] for at in batch])
            for row, at in enumerate(batch):
                self._fill(results[at], {name: values[row] for name, values in outputs.items()})
        return results

    def _words(self, text: Any) -> list[str]:
        return [token[0] for token in self._tokens(text)]

    def _tokens(self, text: Any) -> list[Token]:
        if self._stored["clean"]:
            text = text if isinstance(text, str) else " ".join(text)
            kept = regex.sub(
                r"[^a-z0-9(),!?'`]", " ", _respell(text, self._stored["plain"], "in_text").lower()
            )
            text = regex.sub(r"(?='(?:s|ve|re|d|ll)|n't|[,!])|(?<=[,!])", " ", kept).split()
        words = self.split(text) if isinstance(text, str) else text
        tokens = [(word,) if isinstance(word, str) else tuple(word) for word in words]
        if any(len(token) != 1 + len(self._stored["features"]) for token in tokens):
            form = ", ".join(["word", *self._stored["features"]])
            raise ValueError(f"Each token must be ({form}). Received: {text!r:.80}")
        return tokens[: self._stored["max_tokens"] or None]

    def _fill(self, result: dict[str, Any], outputs: dict[str, np.ndarray]) -> None:
        for name in (one for one in outputs if one.startswith(("tags", "confidences"))):
            result[name] = outputs[name][: len(result["tokens"])].tolist()
        if classes := self._stored["classes"]:
            scores = dict(zip(classes, outputs["probabilities"].tolist(), strict=True))
            ranked = sorted(classes, key=lambda label: -scores[label])
            result.update(label=ranked[0], scores=scores)
            if self._stored["multi_label"]:
                result["labels"] = [label for label in ranked if scores[label] > 0.5]


class _Zoo:
    """Each method takes one input of its task. A span is its first token and the one after it."""

    def __init__(
        self, graph: Any, stored: dict[str, Any], split: Callable[[Any], list[str]]
    ) -> None:
        self._graph, self._stored, self._split = graph, stored, split

    def entailment(self, texts: Sequence[Any]) -> dict[str, Any]:
        """Takes a premise and a hypothesis, and gives `label` and `scores`."""
        chances = _softmax(self._of_pair(*self._two(texts, "premise", "hypothesis"))["logits"])
        scores = dict(zip(self._stored["classes"], chances.tolist(), strict=True))
        return {"label": self._stored["classes"][chances.argmax()], "scores": scores}

    def qa(self, texts: Sequence[Any]) -> dict[str, Any]:
        """Takes a question and a passage. Gives its `tokens`, the `answer` and a `confidence`."""
        question, tokens = self._two(texts, "question", "passage")
        if not tokens:
            return {"tokens": [], "answer": None, "confidence": 0.0}
        starts, ends = map(_softmax, self._of_pair(tokens, question)["boundaries"])
        chances = np.triu(
            np.tril(np.outer(starts, ends), self._stored["options"]["longest_span"] - 1)
        )
        first, last = divmod(int(chances.argmax()), len(tokens))
        return {"tokens": tokens, "answer": [first, last + 1], "confidence": float(chances.max())}

    def srl(self, given: Any) -> dict[str, Any]:
        """Takes a sentence or `{"text": ..., "predicates": spans}`. Gives `tokens`, `frames`."""
        given = given if isinstance(given, dict) else {"text": given}
        tokens, predicates = self._split(given["text"]), given.get("predicates")
        if predicates is None and not self._stored["options"]["find_predicates"]:
            raise ValueError('This model needs {"text": ..., "predicates": [[first, stop]]}.')
        if predicates is None:
            predicates = [span for *span, _ in self._roles(tokens, np.full(len(tokens), 3))]
        frames = []
        for span in predicates:
            if isinstance(span, str) or not 0 <= span[0] < span[1] <= len(tokens):
                raise ValueError(f"A predicate must be a span of tokens. Received: {span!r:.80}")
            first, stop = span
            marks = np.array([1 + (first <= at < stop) for at in range(len(tokens))])
            roles = [role for role in self._roles(tokens, marks) if role[2] != "V"]
            frames.append({"predicate": [first, stop], "roles": roles})
        return {"tokens": tokens, "frames": frames}

    def coref(self, document: Sequence[Any]) -> dict[str, Any]:
        """Takes a list of sentences, and gives their `tokens` and `clusters` of spans."""
        if isinstance(document, str | dict):
            raise ValueError("A document must be a list of its sentences.")
        sentences, options = list(map(self._split, document)), self._stored["options"]
        tokens, lengths = list(itertools.chain(*sentences)), list(map(len, sentences))
        real = np.arange(max([1, *lengths])) < np.array(lengths or [0])[:, None]
        places = real * real.cumsum().reshape(real.shape)
        spans: list[tuple[int, int]] = []
        clusters: dict[tuple[int, int], list[tuple[int, int]]] = {}  # by each of their mentions
        for number, score, *scores in self.outputs([tokens], {"sentences": places})[
            "links"
        ].tolist():
            first, extent = divmod(int(number), options["longest_span"])
            spans.append(span := (first, first + extent + 1))
            if number >= 0 and max(scores) > 0:
                antecedent = spans[-2 - scores.index(max(scores))]
                clusters[span] = clusters.setdefault(antecedent, [antecedent])
                clusters[span].append(span)
            elif number >= 0 and options["singletons"] and score > 0:
                clusters[span] = [span]
        distinct = sorted(one for span, one in clusters.items() if span == one[0])
        return {"tokens": tokens, "clusters": [list(map(list, one)) for one in distinct]}

    def outputs(self, texts: Sequence[Sequence[str]], extras: Any) -> dict[str, np.ndarray]:
        """Runs the graph on one or two lists of words, with their marks or sentences."""
        sides = SIDES if texts[1:] else [""]
        inputs: dict[str, np.ndarray] = {}
        for side, text in zip(sides, texts, strict=True):
            ids = self._graph.inputs([[(word,) for word in text]])
            inputs |= {side + name: values for name, values in ids.items()}
        for name, values in extras.items():
            values = np.array([values if len(values) else [_PADDING]], np.int64)
            inputs[name if name.startswith(SIDES) else sides[0] + name] = values
        return {name: values[0] for name, values in self._graph.run(inputs).items()}

    def _two(self, given: Any, *names: str) -> list[list[str]]:
        texts = [given[name] for name in names] if isinstance(given, dict) else given
        if isinstance(texts, str) or len(texts) != 2:
            raise ValueError(f"An input must be ({', '.join(names)}). Received: {given!r:.80}")
        return list(map(self._split, texts))

    def _of_pair(self, first: list[str], second: list[str]) -> dict[str, np.ndarray]:
        """A mark is 3 if the other text has the word, 2 if it has its first four letters, or 1."""

        def marks(own: list[str], other: list[str]) -> list[int]:
            own, other = ([_plain(w, self._stored).lower() for w in one] for one in (own, other))
            words, stems = set(other), {word[:4] for word in other}
            return [1 + (word in words) + (word[:4] in stems) for word in own]

        extras = {"marks": marks(first, second), "second_marks": marks(second, first)}
        return self.outputs([first, second], extras)

    def _roles(self, tokens: list[str], marks: np.ndarray) -> list[list[Any]]:
        """Decodes BIO tags. A mark is 2 on the predicate and 1 off it, or 3 to find them."""
        if not tokens:
            return []
        tags, marks = np.array(self._stored["classes"]), marks[:, None]
        labels, continues = np.array([tag[2:] for tag in tags]), np.char.startswith(tags, "I-")
        allowed = np.where(marks == 3, np.isin(labels, ["V", ""]), (labels == "V") == (marks == 2))
        scores = np.where(allowed, self.outputs([tokens], {"marks": marks[:, 0]})["tags"], -1e9)
        moves = np.where(continues & (labels[:, None] != labels), -np.inf, 0)
        best = [np.where(continues, -np.inf, scores[0])]
        for own in scores[1:]:
            best.append((best[-1][:, None] + moves).max(axis=0) + own)
        path = [best.pop().argmax()]
        for own in reversed(best):
            path.append((own + moves[:, path[-1]]).argmax())
        spans: list[list[Any]] = []
        for at, tag in enumerate(reversed(path)):
            if continues[tag]:
                spans[-1][1] = at + 1
            elif labels[tag]:
                spans.append([at, at + 1, str(labels[tag])])
        return spans


class _SavedModel:
    def __init__(self, folder: Path, stored: dict[str, Any]) -> None:
        import tensorflow as tf

        self._loaded, self._constant = tf.saved_model.load(str(folder)), tf.constant
        self._columns = len(stored["features"])

    def __call__(self, sentences: Sequence[list[Token]]) -> dict[str, np.ndarray]:
        cells = np.full((len(sentences), _longest(sentences), 1 + self._columns), b"", object)
        for row, tokens in enumerate(sentences):
            for at, token in enumerate(tokens):
                cells[row, at] = [value.encode(errors="replace") for value in token]
                cells[row, at, 0] = cells[row, at, 0] or b" "  # an empty one would be padding
        inputs = {"tokens": self._constant(cells[..., 0])}
        if self._columns:
            inputs["features"] = self._constant(cells[..., 1:])
        served = self._loaded.signatures["serving_default"](**inputs)
        outputs = {name: values.numpy() for name, values in served.items()}
        for name in (one for one in served if one.startswith("tags")):
            outputs[name] = np.vectorize(bytes.decode, [object])(outputs[name])
        return outputs


class _Onnx:
    def __init__(self, path: Path, stored: dict[str, Any]) -> None:
        self._session, self._stored = open_session(path), stored
        self._words, self._characters, self._feature_values, self._ngrams = (
            {entry: at for at, entry in enumerate(stored[name]) if at > _UNKNOWN}
            for name in ("words", "characters", "traits", "ngrams")
        )
        self._splitters = list(map(_splitter, stored["subwords"]))

    def __call__(self, sentences: Sequence[list[Token]]) -> dict[str, np.ndarray]:
        outputs = self.run(self.inputs(sentences))
        for name in [one for one in outputs if one.startswith("tags")]:
            outputs[name] = np.array(self._stored["tags"], object)[outputs[name]]
        return outputs

    def run(self, inputs: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        ports = (*self._session.get_inputs(), *self._session.get_overridable_initializers())
        names = [port.name for port in self._session.get_outputs()]
        outputs = self._session.run(names, {port.name: inputs[port.name] for port in ports})
        return dict(zip(names, outputs, strict=True))

    def inputs(self, sentences: Sequence[list[Token]]) -> dict[str, np.ndarray]:
        stored, shape = self._stored, (len(sentences), _longest(sentences))
        feature_count = stored["word_shapes"] + len(stored["features"])
        inputs = {
            "words": np.full(shape, _PADDING, np.int64),
            "characters": np.full((*shape, stored["max_word_length"]), _PADDING, np.int64),
            "traits": np.full((*shape, feature_count), _PADDING, np.int64),
        }
        subwords: list[list[tuple[int, int, int]]] = [[] for _ in self._splitters]
        for row, tokens in enumerate(sentences):
            for at, (written, *features) in enumerate(tokens):
                word = self._read(written)
                listed = self._listed_spelling(word)
                inputs["words"][row, at] = self._words.get(listed, _UNKNOWN)
                letters = self._spell(word)
                inputs["characters"][row, at, : len(letters)] = letters
                inputs["traits"][row, at] = self._feature_ids(word, features)
                for table, split, found in zip(
                    stored["subwords"], self._splitters, subwords, strict=True
                ):
                    key = word.lower() if table["lower_case"] else word
                    if listed not in (word, key):
                        found += [(row, at, subword) for subword in split(key)]

        if self._ngrams:
            pairs = [
                (row, self._ngrams.get(ngram, _UNKNOWN))
                for row, tokens in enumerate(sentences)
                for ngram in sorted(_text_ngrams([self._read(token[0]) for token in tokens]))
            ]
            inputs["ngrams"] = np.array(pairs, np.int64).reshape(-1, 2)
        for table, found in zip(stored["subwords"], subwords, strict=True):
            inputs[table["input"]] = np.array(found, np.int64).reshape(-1, 3)
        return inputs

    def _read(self, word: str) -> str:
        if word in self._words:
            return word
        plain = _plain(word, self._stored)
        return plain.lower() if self._stored["lower_case"] else plain

    def _listed_spelling(self, word: str) -> str | None:
        others = [word.lower(), word.capitalize()] if self._stored["tries_other_cases"] else []
        return next((one for one in (word, *others) if one in self._words), None)

    def _spell(self, word: str) -> list[int]:
        letters = unicodedata.normalize("NFC", word)[: self._stored["max_word_length"]]
        return [self._characters.get(letter, _UNKNOWN) for letter in letters or " "]

    def _feature_ids(self, word: str, features: list[str]) -> list[int]:
        names = [f"shape={_shape(word)}"] if self._stored["word_shapes"] else []
        names += [f"{column}={value}" for column, value in enumerate(features, 1)]
        return [self._feature_values.get(name, _UNKNOWN) for name in names]


def open_session(graph: Path | bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it reads this when first imported
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3  # or it warns of each input that has a default
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _plain(word: str, stored: dict[str, Any]) -> str:
    plain = _respell(word, stored["plain"], "in_token", "in_text")
    return unicodedata.normalize("NFC", plain).strip() or word


def _softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits.astype(float) - logits.max())
    return weights / weights.sum()


def _splitter(table: dict[str, Any]) -> Callable[[str], Iterable[int]]:
    if "ngrams" in table:
        return lambda word: _ngram_ids(word, **table["ngrams"])
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(json.dumps(table["tokenizer"]))
    # A "[SEP]" in a text is text like any other. Version 1 of the library is told so another way.
    if hasattr(tokenizer, "compile"):
        encode: Any = functools.partial(tokenizer.compile().encode, encode_special_tokens=True)
    else:
        tokenizer.encode_special_tokens, encode = True, tokenizer.encode

    def split(word: str) -> list[int]:
        text = table["prefix"] + word.encode(errors="replace").decode()
        return encode(text, add_special_tokens=False).ids

    return split


def _ngram_ids(word: str, min_n: int, max_n: int, buckets: int) -> Iterator[int]:
    """fastText's: the FNV-1a hash of the signed bytes of each n-gram of `<word>`."""
    marked = f"<{word}>"
    for start in range(len(marked)):
        hashed = 2166136261
        for n, character in enumerate(marked[start : start + max_n], 1):
            for byte in memoryview(character.encode(errors="surrogatepass")).cast("b"):
                hashed = (hashed ^ byte) * 16777619 % 2**32
            if n >= min_n and (n > 1 or 0 < start < len(marked) - 1):
                yield hashed % buckets


def _text_ngrams(words: list[str]) -> set[str]:
    """A linear classifier's: each word, each pair of words, and a word's runs of 3 or 4 letters."""
    lower = [word.lower() for word in words]
    found = {*lower, *map(" ".join, itertools.pairwise(["START", *lower, "END"] if words else []))}
    for padded, n in itertools.product({f" {word[:64]} " for word in lower}, (3, 4)):
        found.update(f"CHARS:{padded[at : at + n]}" for at in range(len(padded) - n + 1))
    return found | {"CAPITALS"} if any(map(str.isupper, words)) else found


def _shape(word: str) -> str:
    classes = {"Lu": "X", "Lt": "X", "Ll": "x", "Lo": "o", "Lm": "o", "Nd": "d", "So": "e"}
    marks = (classes.get(unicodedata.category(one), one) for one in regex.sub(r"\pM", "", word))
    return "".join(mark * min(len(list(run)), 2) for mark, run in itertools.groupby(marks))[:8]


def _respell(text: str, plain: dict[str, Any], *tables: str) -> str:
    """Replaces each unit of the text by its entry in the first of the tables that has one."""
    if text.isascii() and "&" not in text:
        return text
    units = regex.findall(plain["unit"], text)
    return "".join(next((plain[t][one] for t in tables if one in plain[t]), one) for one in units)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Yields the positions of texts of like length, so that little of a batch is padding."""
    batch: list[int] = []
    for at in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * max(lengths[at], 1) > _TOKENS_AT_ONCE:
            yield batch
            batch = []
        batch.append(at)
    if batch:
        yield batch


def _longest(sentences: Sequence[list[Token]]) -> int:
    return max(1, *map(len, sentences))
