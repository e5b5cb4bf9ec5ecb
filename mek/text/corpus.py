"""Reads a labelled file of any format that mek knows, telling which from the content."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple

from mek.errors import MekError
from mek.settings import declaring
from mek.text import audit
from mek.text.documents import mark_documents
from mek.text.examples import Corpus, Example, ReadOptions
from mek.text.inputs import read_texts
from mek.text.parsing import joint, records
from mek.text.parsing.classes import split_labels
from mek.text.parsing.fields import is_sheet_error
from mek.text.parsing.input_file import CLASSES, TAGS, InputFile, InputRows, quote
from mek.text.parsing.label_names import name_ids, respell_tags, tidy_class
from mek.text.parsing.missing_values import refuse_missing_labels
from mek.text.parsing.unknown_tags import mark_unknown, tags_for_scheme
from mek.text.plain import plain_text
from mek.text.readers import (
    aligned,
    brat,
    conll,
    conll2012,
    conllu,
    delimited,
    jsonl,
    labelled_lines,
    tagged_words,
)
from mek.text.readers.in_memory import InMemory
from mek.text.schemes import OUTSIDE, detect_scheme, fits_scheme, is_span_tag
from mek.text.several_files import LabelledData, Source, join_corpora, list_sources
from mek.text.spellings import label_key, unify_spellings
from mek.text.task_table import TASKS, find_task
from mek.text.tokenizer import Tokenizer

__all__ = ["Corpus", "Example", "ReadOptions", "read_corpus", "read_texts"]


class _Format(NamedTuple):
    tasks: tuple[str, ...]
    recognise: Callable[[InputFile], str | None]  # the likelier task, if the file has this format
    read: Callable[[InputFile, str], list[Example]]


# Tried in order, from the most distinctive to the least.
_FORMATS = {
    "brat": _Format((TAGS,), brat.recognise, brat.read),
    "aligned": _Format((TAGS, CLASSES), aligned.recognise, aligned.read),
    "jsonl": _Format((TAGS, CLASSES), jsonl.recognise, jsonl.read),
    "records": _Format((TAGS, CLASSES), jsonl.recognise_table, jsonl.read_table),
    "fasttext": _Format(
        (CLASSES,), labelled_lines.recognise_fasttext, labelled_lines.read_fasttext
    ),
    "tagged_words": _Format((TAGS, CLASSES), tagged_words.recognise, tagged_words.read),
    "conll2012": _Format((TAGS,), conll2012.recognise, conll2012.read),
    "conllu": _Format((TAGS,), conllu.recognise, conllu.read),
    "conll": _Format((TAGS,), conll.recognise, conll.read),
    "tsv": _Format((CLASSES,), delimited.recognise_tsv, delimited.read),
    "csv": _Format((CLASSES,), delimited.recognise_csv, delimited.read),
    "lines": _Format((CLASSES,), labelled_lines.recognise, labelled_lines.read),
}


def read_corpus(
    path: LabelledData,
    task: str | None = None,
    options: ReadOptions | None = None,
    tokenizer: Tokenizer | None = None,
    *,
    known_labels: Collection[str] = (),
    known_classes: Collection[str] = (),
    role: str | None = None,
    keeps_all: bool = False,
) -> Corpus:
    """Reads every example of a file, or raises a `MekError` that names the line at fault.

    Args:
        path: A file, plain or compressed, or a folder that holds `seq.in`. Or a list of them, in
            any formats, whose examples are joined. Or data in memory, as for `mek.train`.
        task: As for `mek.train`. None tells a tagger's file from a classifier's.
        options: Settings for whatever should not be guessed.
        tokenizer: Splits texts whose entities are given as character offsets.
        known_labels: A model's `labels`. A label that is one of them but for its case or spacing
            takes that spelling.
        known_classes: The same for a joint model's `classes`.
        role: "train", "dev" or "test": the split to take from a JSON file that holds several.
        keeps_all: Whether the examples have their `inner` and `others`, whatever the task.
    """
    if task is not None and task not in TASKS:
        raise MekError(f"`task` must be one of: {', '.join(TASKS)}. Received: task={task!r}.")
    if isinstance(path, Corpus):  # it has been checked already
        corpus = dataclasses.replace(path, warnings=[])
        unify_spellings([corpus], (), known_labels, known_classes)
        return corpus
    sources, parts, options = list_sources(path, "data"), [], options or ReadOptions()
    for one in sources:
        part = _read_source(one, task, options, tokenizer or Tokenizer(), role, keeps_all)
        if sources[1:] and isinstance(one, Path):
            part.path = one  # with its sheet, if it names one
        parts.append(part)
        task = part.task
    meant = [*(options.merge_labels or ()), *known_labels, *known_classes]
    refuse_missing_labels(parts, [*meant, *(options.label_names or ())])
    unify_spellings(parts, options.merge_labels or (), known_labels, known_classes)
    for part in parts:
        part.warnings += audit.file_problems(part)
    corpus = join_corpora(parts)
    if options.multi_label is None:
        audit.refuse_lists_of_classes(corpus, meant)
    corpus.warnings += audit.unrelated_files(parts)
    corpus.warnings += audit.label_problems(corpus, meant, [*known_labels, *known_classes])
    return corpus


def _read_source(
    source: Source,
    task: str | None,
    options: ReadOptions,
    tokenizer: Tokenizer,
    role: str | None,
    keeps_all: bool,
) -> Corpus:
    if isinstance(source, Corpus):
        return dataclasses.replace(source, warnings=[])
    task_class: Any = task and find_task(task)
    if isinstance(source, InMemory):
        file: InputFile = InputRows(source, task_class, options, tokenizer)
    else:
        file = InputFile(source, options, tokenizer, role=role)
    file.keeps_others = keeps_all
    file.keeps_overlaps = keeps_all or bool(task_class and task_class.has_overlaps)
    return _read_file(file, task)


def _read_file(source: InputFile, task: str | None) -> Corpus:
    task_class: Any = task and find_task(task)
    if task_class and task_class.reader:
        return _read_with_own_reader(source, task_class)
    examples = []
    if source.is_folder or source.sample:
        wanted = task_class and (TAGS if task_class.has_tags else CLASSES)
        name, read_as = _choose_format(source, wanted)
        task = task or read_as
        task_class = find_task(task)
        _check_options(source.options, task_class.has_tags)
        examples = _FORMATS[name].read(source, read_as)
        if task_class.has_tags and task_class.has_classes and examples:
            examples = joint.add_classes(source, name, examples)
        elif not task_class.has_classes and any(one.label for one in examples):
            examples = list(map(joint.without_class, examples))
        examples = _without_empty(source, examples)
        if source.tool and source.keeps_others:
            examples = records.without_bookkeeping(source, examples)
        if name.startswith("conll"):
            examples = mark_documents(source, examples)
    if not examples or task is None:
        raise source.error("there are no examples in it", "Give a file with labelled text")

    if source.options.feature_columns and examples[0].features is None:
        raise source.error(
            "its tokens have no further columns",
            "For --feature_columns, give CoNLL, CoNLL-U, or JSON with a list for each column",
        )

    if source.options.multi_label:
        examples = split_labels(source, examples)
    corpus = Corpus(source.path, task, name, name_ids(source, examples), warnings=source.warnings)
    if task_class.has_classes:
        corpus.examples = [_tidy(source, example) for example in corpus.examples]
    if task_class.has_tags:
        corpus.examples = mark_unknown(respell_tags(source, corpus.examples), source.options)
        corpus.scheme = _settle_scheme(source, corpus)
    return corpus


def _read_with_own_reader(source: InputFile, task: Any) -> Corpus:
    allowed = (*declaring(ReadOptions, "any_task"), *task.reader.OPTIONS)
    for name, value in vars(source.options).items():
        if value is not None and name not in allowed:
            raise MekError(f"--{name} does nothing for {task.name}. Leave it out.")
    if source.is_folder and not source.shards:
        raise source.error("is a folder", "Name its files, repeating the flag for each")
    format, examples = task.reader.read(source) if source.sample else ("", [])
    source.warn_of_lines(
        [one.line for one in examples if one.tokens == []], "skipped an example with no text"
    )
    if not (examples := [one for one in examples if one.tokens != []]):
        raise source.error("there are no examples in it", "Give a file with labelled text")
    return Corpus(source.path, task.name, format, examples, warnings=source.warnings)


def _check_options(options: ReadOptions, has_tags: bool) -> None:
    if options.multi_label and has_tags:
        raise MekError("--multi_label is for classifiers. A tagger gives each token one tag.")
    if options.feature_columns and not has_tags:
        raise MekError("--feature_columns is for taggers. To join texts, set --text_column.")


def _choose_format(source: InputFile, task: str | None) -> tuple[str, str]:
    options = source.options
    if name := options.format:
        tasks = _FORMATS[name].tasks
        if name in ("csv", "tsv") and task == TAGS:
            return "records" if records.is_table(source) else "conll", task
        if task is not None and task not in tasks:
            raise source.error(f"the format {name} cannot train a {task}", "Change --format")
        guess = _FORMATS[name].recognise(source) if task is None and len(tasks) > 1 else None
        return name, task or guess or tasks[0]

    for_taggers = (options.tag_column, options.word_column, options.feature_columns, options.scheme)
    if task is None and any(for_taggers):
        task = TAGS
    elif task is None and (options.label_column or options.multi_label):
        task = CLASSES
    for name, candidate in _FORMATS.items():
        if not (guess := candidate.recognise(source)):
            continue
        if task is None or task in candidate.tasks:
            return name, task or guess
        if task == TAGS and conll.is_possible(source):
            break
        if task == TAGS or name != "conll" or conll.has_span_tags(source):
            raise source.error(
                f"this looks like {name} data for a {guess}, not for a {task}",
                f"Use it with a {guess}, or set --format",
            )
    if task == TAGS:
        return "conll", task
    raise source.error(
        "found no labels in a format that mek knows",
        "Give a word and its tag on each line, or a text and its class, or set --format",
    )


def _without_empty(source: InputFile, examples: list[Example]) -> list[Example]:
    kept, skipped = [], []
    for example in examples:
        text = plain_text(example.text or "").strip()
        if example.tokens if example.tags is not None else text and not is_sheet_error(text):
            kept.append(example)
        else:
            skipped.append(example.line)
    if skipped and not kept:
        raise source.error("no example has any text", "Check the file's columns", skipped[0])
    source.warn_of_lines(
        skipped, "skipped an example with no text, or a spreadsheet's error for one"
    )
    return kept


def _tidy(source: InputFile, example: Example) -> Example:
    text = (example.text or "").strip() if example.tags is None else example.text
    if source.options.multi_label:
        labels = dict.fromkeys(filter(None, (tidy_class(source, one) for one in example.classes)))
        return dataclasses.replace(example, text=text, labels=tuple(labels))
    if not (label := tidy_class(source, example.label or "")):
        merged = " (a merged cell counts for its first row only)" * (source.grid is not None)
        raise source.error(
            "the text has no class", f"Give it one{merged}, or remove it", example.line
        )
    return dataclasses.replace(example, text=text, label=label)


def _settle_scheme(source: InputFile, corpus: Corpus) -> str:
    counts = Counter(tag for e in corpus.examples for tag in e.tags or () if tag != OUTSIDE)
    alike = {tag: tag[:2] + label_key(tag[2:]) for tag in counts if is_span_tag(tag)}  # B-PER I-Per
    telling = (tags_for_scheme(e) if e.unknown else e.tags or [] for e in corpus.examples)
    sequences = [[alike.get(tag, tag) for tag in tags] for tags in telling]
    scheme = source.options.scheme or detect_scheme(sequences)
    if scheme == "plain" and source.options.scheme is None:
        # A few slips among span tags must not turn them all into plain tags.
        marking = Counter({tag: count for tag, count in counts.items() if is_span_tag(tag)})
        if 2 * len(marking) >= len(counts) or 2 * marking.total() > counts.total():
            scheme = detect_scheme([t if is_span_tag(t) else OUTSIDE for t in s] for s in sequences)
    strays = {tag for tag in counts if not fits_scheme(tag, scheme)}
    if scheme != "plain" and any(map(is_span_tag, counts)):
        strays |= {tag for tag in counts if not is_span_tag(tag)}
    for example in corpus.examples if strays else ():
        for position, tag in enumerate(example.tags or []):
            if tag in strays:
                raise source.error(
                    f"{quote(tag)} is not a tag of the scheme {scheme}, such as O or I-PER",
                    "Correct it, or set --scheme (plain, if the tags mark no spans)",
                    audit.line_of_token(corpus, example, position),
                )
    return scheme
