"""Usage: mek vectors compare A B ... --data=FILE [--json] [flags]

Shows how much of a text each table covers, and how far each pair agrees on the neighbours of its
words.
"""

import itertools
from collections.abc import Sequence
from typing import Any

from absl import flags as absl_flags

from mek import vectors
from mek.analysis import overlap
from mek.cli.console import ConsoleReporter, print_json, print_table
from mek.cli.flags import (
    define_files_flag,
    define_settings,
    define_table_flags,
    given_settings,
    required,
)
from mek.errors import MekError, file_error
from mek.runtime.evaluation import pass_on_warnings
from mek.text.corpus import ReadOptions, read_corpus, read_texts
from mek.text.several_files import list_paths
from mek.text.tokenizer import Tokenizer


def define_flags(flags: absl_flags.FlagValues) -> None:
    define_files_flag("data", "A labelled file, for its words.", flags)
    absl_flags.DEFINE_boolean(
        "unlabelled", False, "Read --data as `mek predict` reads its input.", flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "words", overlap.COMMON_WORDS, "How many common words to compare.", 1, flag_values=flags
    )
    absl_flags.DEFINE_integer(
        "neighbors", overlap.NEIGHBORS, "How many neighbours a word has.", 1, flag_values=flags
    )
    absl_flags.DEFINE_boolean(
        "lowercase", True, "Lower-case the text, as the paper does.", flag_values=flags
    )
    define_table_flags(flags)
    define_settings(ReadOptions, flags)


def run(sources: Sequence[str], flags: absl_flags.FlagValues) -> None:
    if not sources:
        raise MekError("name the tables, as in `mek vectors compare A B --data=FILE`.")
    tokens, reporter = _read_tokens(flags), ConsoleReporter()
    probes = overlap.common_words(overlap.count_words(tokens, flags.lowercase), flags.words)
    tables = [
        vectors.load(source, reporter=reporter, allow_pickle=flags.allow_pickle)
        for source in sources
    ]
    neighbors = []
    for table in tables if len(tables) > 1 else ():
        with reporter.task(f"Finding neighbours in {table.name}"):
            neighbors.append((table.name, overlap.nearest(table, probes, flags.neighbors)))
    pairs = [
        (first, second, overlap.mean_jaccard(of_first, of_second))
        for (first, of_first), (second, of_second) in itertools.combinations(neighbors, 2)
    ]
    covered = [(t, overlap.coverage(t, tokens, lowercase=flags.lowercase)) for t in tables]
    if flags.json:
        print_json(
            {
                "tables": [{"name": t.name, "dim": t.dim, **shares} for t, shares in covered],
                "overlaps": [{"tables": names, "overlap": share} for *names, share in pairs],
            }
        )
        return
    print_table(
        ("table", "width", "words covered", "tokens covered"),
        [(t.name, t.dim, f"{of['words']:.1%}", f"{of['tokens']:.1%}") for t, of in covered],
    )
    if pairs:
        print(
            f"\nOverlap of the {flags.neighbors} nearest neighbours of the text's "
            f"{len(probes)} commonest words:\n"
        )
        print_table(
            ("table", "table", "overlap"), [(a, b, f"{share:.1%}") for a, b, share in pairs]
        )


def _read_tokens(flags: absl_flags.FlagValues) -> list[str]:
    paths, options = required(flags, "data"), ReadOptions(**given_settings(ReadOptions, flags))
    texts: list[Any]
    if flags.unlabelled:
        texts = [text for path in list_paths(paths) for text, _ in read_texts(path, options)]
    else:
        corpus = read_corpus(paths, options=options, role="train")
        pass_on_warnings(corpus)
        texts = [example.tokens or example.text or "" for example in corpus.examples]
    split = Tokenizer().split
    tokens = [word for text in texts for word in (split(text) if isinstance(text, str) else text)]
    if not tokens:
        raise file_error(" + ".join(paths), "there are no words in it", "Give a file with text")
    return tokens
