"""mek's classifier and tagger as scikit-learn estimators."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from mek.errors import MekError, VariableName
from mek.reporting import SILENT
from mek.runtime.evaluation import pass_on_warnings
from mek.runtime.results import Result
from mek.text.corpus import Corpus, Example, ReadOptions, read_corpus
from mek.text.inputs import column_of_texts
from mek.text.readers.in_memory import InMemory, is_missing, is_table
from mek.training.choices import take_fields
from mek.training.pipeline import train

__all__ = ["SequenceTagger", "TextClassifier"]


class _Estimator(BaseEstimator):
    def __init__(
        self, *, embeddings: Any = None, recipe: str = "fast", seed: int = 0, **settings: Any
    ) -> None:
        self.embeddings, self.recipe, self.seed = embeddings, recipe, seed
        self.set_params(**settings)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: one for name, one in vars(self).items() if name == name.strip("_")}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.target_tags.required = True
        return tags

    def _train(self, corpus: Corpus, **more: Any) -> None:
        settings: dict[str, Any] = {"reporter": SILENT} | self.get_params() | more
        self.model_ = train(corpus.task, corpus, **settings)

    def _results(self, texts: Any) -> list[Result]:
        check_is_fitted(self)
        return self.model_.predict(_rows_of(texts, "X"))


class TextClassifier(ClassifierMixin, _Estimator):
    """Classifies strings. Its arguments are those of `mek.train`.

    Example:
        ```python
        scores = cross_val_score(TextClassifier(encoder="linear"), texts, labels)
        ```

    Attributes:
        classes_: The labels, in the order of `predict_proba`'s columns.
        model_: The trained model, as `mek.train` returns it.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a label for each text, or for several labels a row of 0 and 1."""
        texts, targets = _texts_of(X), _targets_of(y)
        _check_lengths(texts, targets)
        self._indicator_type = targets.dtype if targets.ndim == 2 else None
        if targets.ndim == 2:
            self.classes_ = np.arange(targets.shape[1])
            labels = [{"labels": tuple(map(str, np.flatnonzero(row)))} for row in targets]
        else:
            self.classes_ = np.unique(targets)
            labels = [{"label": str(one)} for one in targets]  # type: ignore[dict-item]
        # Not through a file's reader, which would refuse or drop labels such as NA and -1.
        rows: Any = enumerate(zip(texts, labels, strict=True), 1)
        examples = [Example(line, text=text, **own) for line, (text, own) in rows if text.strip()]
        if not examples:
            raise MekError("`X` has no text in it. Pass a list of strings.")
        corpus = Corpus(VariableName("X"), "classifier", "jsonl", examples)
        self._train(corpus, multi_label=targets.ndim == 2 or None)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Returns `(texts, classes)` probabilities."""
        results = self._results(_texts_of(X))
        names = list(map(str, self.classes_))
        rows = [[one.scores.get(name, 0.0) for name in names] for one in results]
        return np.array(rows).reshape(-1, len(names))

    def predict(self, X: Any) -> np.ndarray:
        """Returns labels of the type, or rows of the form, that `fit` was given."""
        probabilities = self.predict_proba(X)
        if self._indicator_type is not None:
            return (probabilities > 0.5).astype(self._indicator_type)
        return self.classes_[probabilities.argmax(axis=1)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class SequenceTagger(_Estimator):
    """Tags lists of tokens. Its arguments are those of `mek.train`.

    Example:
        ```python
        tagger = SequenceTagger().fit([["Ana", "left"], ...], [["B-PER", "O"], ...])
        ```

    Attributes:
        model_: The trained model, as `mek.train` returns it.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """`y` has a list of tags for each list of tokens. Tags may be strings or ids."""
        sentences, tags = _sentences_of(X, "X"), _sentences_of(y, "y")
        options = take_fields(ReadOptions, self.get_params())
        self._scheme_of_ids = {}
        has_ids = not all(isinstance(tag, str) for one in tags for tag in one)
        if has_ids and not options.get("label_names"):
            self._scheme_of_ids = {"scheme": "plain"}
        corpus = self._read(sentences, tags)
        self._as_given = {
            name: given
            for one in corpus.examples
            for at, (name, given) in enumerate(zip(one.tags or (), tags[one.line - 1], strict=True))
            if at not in one.unknown
        }
        if has_ids:
            self._as_given |= {name: at for at, name in enumerate(options.get("label_names") or ())}
        self._train(corpus)
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """Returns each sentence's tags, of the type that `fit` was given."""
        results = self._results(_sentences_of(X, "X"))
        return [[self._as_given.get(t.tag, t.tag) for t in one.tokens] for one in results]

    def predict_proba(self, X: Any) -> list[list[float]]:
        """Returns the probability of each tag that `predict` gives."""
        return [[t.confidence for t in one.tokens] for one in self._results(_sentences_of(X, "X"))]

    def score(self, X: Any, y: Any) -> float:
        """Returns the F1 of whole entities, or the accuracy of plain tags."""
        check_is_fitted(self)
        corpus = self._read(_sentences_of(X, "X"), _sentences_of(y, "y"))
        scores = self.model_.evaluate(corpus)
        return scores[scores["interval"]["score"]]

    def _read(self, sentences: list[list[Any]], tags: list[list[Any]]) -> Corpus:
        _check_lengths(sentences, tags)
        options = ReadOptions(**take_fields(ReadOptions, self._scheme_of_ids | self.get_params()))
        rows = InMemory.of(zip(sentences, tags, strict=True), "X and y")
        pass_on_warnings(corpus := read_corpus(rows, "tagger", options))
        return corpus


def _rows_of(values: Any, name: str) -> list[Any]:
    if is_table(values):
        rows = InMemory.of(values, name).rows
        if rows and len(rows[0]) != 1:
            example = f"{name}[{next(iter(rows[0]), 'text')!r}]"
            raise MekError(f"`{name}` has several columns. Pass one, as in `{example}`.")
        values = np.fromiter((cell for row in rows for cell in row.values()), object)
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise MekError(f"`{name}` must be a list or a column. Received: {values!r:.80}.")
    return list(column_of_texts(values))


def _texts_of(values: Any) -> list[str]:
    texts = _rows_of(values, "X")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise MekError(f"`X` must hold strings, with no vectoriser. Row {row} is {text!r:.80}.")
    return texts


def _targets_of(values: Any) -> np.ndarray:
    form = "`y` must have a class for each text, or a row of 0 and 1 as MultiLabelBinarizer gives."
    try:
        targets = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
        targets = targets[:, 0] if targets.shape[1:] == (1,) else targets
        given = np.asarray(values, object) if targets.dtype.kind == "U" else targets
        if missing := [at for at, one in enumerate(given.flat) if is_missing(one)]:
            raise MekError(f"`y` has no label in row {missing[0]}. Fill it in, or drop the row.")
        if targets.dtype == object and not all(isinstance(one, str) for one in targets.flat):
            targets = np.array(targets.tolist())
        if type_of_target(targets) in ("binary", "multiclass", "multilabel-indicator"):
            return targets
    except MekError:
        raise
    except (TypeError, ValueError):
        pass
    raise MekError(f"{form} Received: {values!r:.80}")


def _sentences_of(values: Any, name: str) -> list[list[Any]]:
    sentences = _rows_of(values if is_table(values) else _without_shape(values), name)
    for row, one in enumerate(sentences):
        if not isinstance(one, list | tuple | np.ndarray):
            raise MekError(
                f"`{name}` must hold a list for each sentence. Row {row} is {one!r:.80}."
            )
    return [one.tolist() if isinstance(one, np.ndarray) else list(one) for one in sentences]


def _without_shape(values: Any) -> Any:
    """An array of one-token sentences must not be taken for a column of texts."""
    return (
        values.to_list()
        if hasattr(values, "to_list")
        else getattr(values, "tolist", lambda: values)()
    )


def _check_lengths(inputs: Sequence[Any], targets: Any) -> None:
    if len(inputs) != len(targets):
        raise MekError(f"`X` has {len(inputs):,} rows and `y` {len(targets):,}. Give each one.")
