"""A loaded model: a task, and the network in its folder."""

import dataclasses
import functools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from mek.confidence.coverage import DEFAULT_PRECISION
from mek.confidence.thresholds import abstain, check_share, check_trimming, keep_top
from mek.documents.predicting import predict_documents
from mek.documents.reading import read_documents
from mek.errors import MekError, file_error
from mek.io.files import TemporaryFolder, replacing, replacing_file
from mek.runtime import folder as files
from mek.runtime.evaluation import check_errors_file, pass_on_warnings, with_places, write_errors
from mek.runtime.inventory import Contents, check_destination, identity, write_contents
from mek.runtime.manifest import Manifest
from mek.runtime.mistakes.kinds import commonest_errors
from mek.runtime.mistakes.report import check_report_file, write_report
from mek.runtime.mixing import EncodesTexts
from mek.runtime.results import Result
from mek.runtime.weights import Weights
from mek.text.corpus import ReadOptions, read_corpus
from mek.text.inputs import column_of_texts
from mek.text.readers.in_memory import InMemory, is_table
from mek.text.several_files import LabelledData, Paths, list_paths
from mek.text.task_table import find_task
from mek.text.writers import find_writer


class Model:
    """A trained model, from `mek.load` or `mek.train`.

    Attributes:
        task: As `mek.train` was given it.
        folder: Where it is stored. If `mek.train` had no `out`, that is deleted with the object.
        labels: Its entity types, plain tags, classes or roles.
        classes: A joint model's classes of whole texts.
    """

    def __init__(
        self, folder: Path, manifest: Manifest, weights: Weights, encoders: Sequence[EncodesTexts]
    ) -> None:
        self._task = find_task(manifest["task"]).from_manifest(manifest)
        self._network = self._task.open_network(folder, manifest, weights, encoders)
        self._identity = identity(manifest)
        self._read_options = ReadOptions(**manifest["reading"])
        self._known: dict[str, Any] = {
            "known_labels": manifest["labels"],
            "known_classes": manifest.get("classes", ()),
        }
        self._contents: Contents = {}  # `mek.load` sets these two
        self._temporary: TemporaryFolder | None = None
        self.task: str = manifest["task"]
        self.folder = folder.absolute()
        self.labels: list[str] = self._task.labels
        self.classes: list[str] = list(self._task.classes)

    @property
    def scores(self) -> dict[str, Any]:
        """The scores from training: `"dev"`, and `"test"` if there was a test file."""
        return files.read_json(self.folder / files.SCORES)

    def predict(
        self,
        texts: Iterable[Any],
        *,
        tokenized: bool = False,
        n_best: int | None = None,
        context: bool = False,
        threshold: float | None = None,
        top: int | None = None,
        lazy: bool = False,
    ) -> list[Result]:
        """Returns one result for each text, in order.

        Args:
            texts: Strings or lists of tokens, in any iterable; or a data frame or Dataset that
                has them in a column. If the model was trained with feature columns, each token is
                `(word, *features)`. Entailment, qa, srl and coref also take dicts.
            tokenized: Whether to split strings on spaces only.
            n_best: For a tagger, also list this many of the likeliest taggings, under `"n_best"`.
            context: For a tagger trained with context, whether the texts are a document's
                sentences, in order. An empty text ends a document.
            threshold: The least confidence to answer with. Below it, a class's `label` is None,
                an entity is left out, and a `tag` is None.
            top: Keep only this many of a classifier's `scores`, the likeliest first.
            lazy: Whether a tagger makes a result's `tokens` only when you read them, which is
                quicker if you want just the entities. They are then a sequence, not a list.
        """
        layout = self._task.layout
        check_trimming(self.task, layout, threshold, top)
        results = self._results(self._inputs(texts, tokenized), lazy, tokenized, n_best, context)
        for result in results if threshold is not None else ():
            abstain(result, threshold or 0, layout.has_spans)
        for result in results if top else ():
            keep_top(result, top or 0)
        return results

    def predict_documents(
        self,
        paths: Paths,
        *,
        threshold: float | None = None,
        top: int | None = None,
        tokens: bool = False,
        encoding: str | None = None,
    ) -> Iterator[Result]:
        """Yields a result for each file, with its `file`. Offsets count the file's characters.

        A tagger's result also has the `start` and `end` of each of its `sentences`.

        Args:
            paths: A file or a folder, or a list of them. A folder gives its text files, in order.
            threshold: As for `predict`.
            top: As for `predict`.
            tokens: Whether a model of entities gives `tokens` too, which take far more room.
            encoding: The files', if it is not UTF-8.
        """
        check_trimming(self.task, self._task.layout, threshold, top)
        documents = read_documents(paths, ReadOptions(encoding=encoding).encoding)
        predict = functools.partial(self.predict, threshold=threshold, top=top)
        return predict_documents(documents, predict, self._task.layout, tokens)

    def evaluate(
        self,
        data: LabelledData,
        *,
        errors: str | os.PathLike[str] | None = None,
        report: str | os.PathLike[str] | None = None,
        commonest: int = 0,
        context: bool = True,
        precision: float = DEFAULT_PRECISION,
        **read_options: Any,
    ) -> dict[str, Any]:
        """Scores the model on labelled data, and returns what `mek evaluate --json` prints.

        Args:
            data: A file, or anything else that `mek.train` takes. It is read
                with the columns that training used.
            errors: A file to write the mistakes to, one JSON object for each example that has any.
            report: A file to write a page of HTML to, which shows the errors in their texts.
            commonest: How many of each kind of a tagger's errors to list, under `"commonest"`.
            context: Whether a tagger trained with context reads sentences with their neighbours.
            precision: The share of right answers that you want. The scores' `confidence` has the
                lowest threshold that gives it on this data.
            **read_options: The reading flags of `mek evaluate`, such as `tag_column`.
        """
        if unknown := set(read_options) - set(vars(self._read_options)):
            raise MekError(f"there is no flag {min(unknown)!r}. `mek evaluate --help` lists them.")
        check_share("precision", precision)
        options = dataclasses.replace(self._read_options, **read_options)
        tokenizer = self._task.splitter.tokenizer
        data = read_corpus(data, self.task, options, tokenizer, role="test", **self._known)
        pass_on_warnings(data)
        if errors is not None:
            check_errors_file(Path(errors).expanduser())
        if report is not None and not any(self._task.layout):
            raise MekError(
                f"--report is for taggers and classifiers, not {self.task}. Use --errors."
            )
        if report is not None:
            check_report_file(Path(report).expanduser())
        # A line does not tell examples of several files apart, so they are scored by position.
        alone = self._task.reads_context and not context
        numbered = [
            dataclasses.replace(one, line=at, opens_document=one.opens_document or alone)
            for at, one in enumerate(data.examples)
        ]
        corpus = dataclasses.replace(data, examples=numbered)
        scores, mistakes = self._task.evaluate(corpus, self.predict, self._network, precision)
        if errors is report is None and not commonest:
            return scores
        mistakes = list(with_places(mistakes, data))
        if errors is not None:
            write_errors(Path(errors).expanduser(), mistakes)
        if report is not None:
            write_report(Path(report).expanduser(), Path(data.path).name, scores, mistakes)
        if commonest and "errors" in scores:
            scores["commonest"] = commonest_errors(mistakes, commonest)
        return scores

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Writes a copy of the model's folder, which must be new, empty or an earlier model's."""
        (path,) = list_paths([folder])
        check_destination(path, new_card=bytes(self._contents.get(files.CARD, b"")))
        with replacing(path) as draft:
            write_contents(draft, self._contents)
        return path

    def write(
        self,
        results: Iterable[Result],
        path: str | os.PathLike[str],
        format: str | None = None,
    ) -> None:
        """Writes what `predict` gave to a file, in any `--output_format` of `mek predict`.

        Without `format`, the file's extension chooses: .jsonl, .csv, .conll or .spacy.
        """
        (path,) = list_paths([path])
        format = format or path.suffix[1:].lower()
        write = find_writer(format, self._task.layout)
        with replacing_file(path) as draft, draft.open("wb") as file:
            write(_with_rows(results, format), self._task.layout, file)

    def explain(self, text: Any, *, label: str | None = None, top: int = 10) -> dict[str, Any]:
        """Returns a classifier's `label` for a text, its `confidence`, and the weightiest `words`.

        Each has its `word` and its `weight`: how far the label's log odds fall without that word.
        A negative weight counts against the label.

        Args:
            text: A string, or a list of tokens.
            label: The class to explain, in place of the likeliest.
            top: How many words.
        """
        return self._task.explain(self._network, text, label, top)

    def top_words(self, *, label: str | None = None, top: int = 10) -> dict[str, Any]:
        """Returns, for each class or only for `label`, the model's words that most favour it.

        Each has its `word` and its `weight`: the class's log odds for that word alone, less those
        for an empty text.
        """
        return self._task.top_words(self._network, label, top)

    def _inputs(self, texts: Any, tokenized: bool) -> Iterable[Any]:
        if not is_table(texts):
            shape: Any = getattr(texts, "shape", ())
            if any(self._task.layout) and len(shape) == 2 and shape[1] > 1:
                remedy = "Pass one, as in `texts[:, 0]`, or for rows of tokens `texts.tolist()`"
                raise file_error("texts", "is an array of several columns", remedy)
            return column_of_texts(texts)
        table, options = InMemory.of(texts, "texts"), self._read_options
        rows = self._task.read_inputs(table, ReadOptions(), options, tokenized)
        return (text for text, _ in rows)

    def _results(self, texts: Iterable[Any], lazy: bool, *choices: Any) -> list[Result]:
        """Scoring an export replaces this method."""
        return (self._task.lazily if lazy else self._task).predict(self._network, texts, *choices)

    def __repr__(self) -> str:
        labels = f" with {len(self.labels)} labels" * bool(self.labels)
        return (
            f"<mek {self.task}{labels}, {'unsaved' if self._temporary else f'from {self.folder}'}>"
        )


def _with_rows(results: Any, format: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Sets a suggestion's `row` or a document's `file` apart, so that every format keeps it."""
    for result in results if isinstance(results, Iterable) else [results]:
        if not isinstance(result, dict):
            raise MekError(f"`results` must be a list from `predict`. Received: {results!r:.80}.")
        if format != "jsonl" and "sentences" in result and "tokens" not in result:
            raise MekError(f"{format} needs the tokens. Call `predict_documents(tokens=True)`.")
        own = dict(result)
        yield own, {name: own.pop(name) for name in ("row", "file") if name in own}
