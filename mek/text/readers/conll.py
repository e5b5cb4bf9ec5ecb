"""CoNLL columns: a token a line, and a blank line after each sentence."""

import itertools
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from mek.io.csv_rows import FileRow, is_quoted_tsv, split_line
from mek.text.examples import Example
from mek.text.parsing import fields, sentence_ids
from mek.text.parsing.input_file import SAMPLE_SIZE, TAGS, InputFile, quote, share
from mek.text.parsing.titles import find_preamble, header_tags
from mek.text.readers import levels
from mek.text.schemes import OUTSIDE, is_span_tag, marks_spans
from mek.text.tokenizer import words_between_spaces

_DOCUMENT_MARK = "-DOCSTART-"
_SPACED_ID = re.compile(r"^(Sentence:?) (?=[#\d]+[,;\t])")
_METADATA = re.compile(
    r"# ?[A-Za-z][\w.]+(?: id)? = |# ?new(?:doc|par)$|# intent: |# id \S+\s+domain="
)
_READ_METADATA = re.compile(r"# ?(?:intent|newdoc)\b")
_LABEL_STUDIO_GAP = " -X- _ "  # its tags may hold spaces


def is_possible(source: InputFile) -> bool:
    """Tells whether most lines have the same few columns, of one word each."""
    rows = _sample_rows(source)
    width = _usual_width(rows)
    spaced = share(any(" " in cell and not is_span_tag(cell) for cell in cells) for cells in rows)
    return width > 1 and spaced <= 0.4 and share(len(cells) == width for cells in rows) >= 0.5


def has_span_tags(source: InputFile) -> bool:
    """Tells whether the first or the last column marks entities."""
    rows = _sample_rows(source)
    named = header_tags(source, rows[0]) if rows else None
    if named is not None and marks_spans([row[named] for row in rows[1:] if named < len(row)]):
        return True
    return any(marks_spans([cells[end] for cells in rows]) for end in (0, -1))


def recognise(source: InputFile) -> str | None:
    """Returns `TAGS` if the lines look like tokens, not like whole texts."""
    if not is_possible(source):
        return None
    if has_span_tags(source):
        return TAGS
    rows = _sample_rows(source)
    width = _usual_width(rows)
    names_a_text = fields.find_named(rows[0], fields.TEXT_NAMES)
    if names_a_text and fields.find_named(rows[0], fields.LABEL_NAMES):
        return None
    if (
        header_tags(source, rows[0]) is not None
        and fields.find_named(rows[0], fields.WORD_NAMES)
        and fields.find_named(rows[0], sentence_ids.SENTENCE_NAMES)
    ):
        return TAGS
    text = "\n".join(line.strip() for line in source.lines[:SAMPLE_SIZE]).strip()
    has_sentences = 0 < text.count("\n\n") < text.count("\n") / 2.5
    words, tags = ({cells[end] for cells in rows} for end in (0, -1))
    fit = share(len(cells) == width for cells in rows)
    if has_sentences:
        return TAGS if fit > 0.6 and len(tags) <= 2 * len(words) else None
    tags_are_varied = len(rows) / 4 < len(tags) <= len(words)  # one sentence, and nothing else
    is_pairs = width == 2 and fit >= 0.8 and _delimiter(source) in "\t "
    return TAGS if is_pairs and tags_are_varied else None


def read(source: InputFile, kind: str | None) -> list[Example]:
    """Reads the sentences. With no `kind`, it reads only tokens and features, to predict on."""
    sentences = list(_sentences(source))
    names = _take_header(source, sentences) if sentences else []
    if not sentences:
        return []
    sentences = sentence_ids.divide(sentences, names)
    options = source.options
    filled = _usual_width([cells for rows in sentences for _, cells in rows])
    width = _pad_rows(source, sentences, names, filled)
    if width < 2 and not kind:
        raise source.error(
            "the model reads feature columns, but the input has one column",
            "Give a token and its features on each line, or JSONL",
            sentences[0][0][0],
        )
    if width < 2:
        raise source.error(
            "expected a word and its tag, but found one column",
            "Put a tab between them, or set --delimiter or --format",
            sentences[0][0][0],
        )
    first = int(width > 2 and _has_token_numbers(sentences))
    word = _column(source, "word_column", names, width, fields.WORD_NAMES, default=first)
    if kind and (columns := levels.find_columns(source, sentences, names)):
        sentences = levels.without_header(sentences, columns)
        rest = [_other_columns(source, rows, names, {word, *columns}) for rows in sentences]
        return levels.read(source, sentences, word, columns, rest)
    extra = [
        fields.find_given(source, "feature_columns", given, names[:width], width)
        for given in options.feature_columns or ()
    ]
    tag = word
    if kind:
        tag = _column(source, "tag_column", names, width, fields.TAG_NAMES, default=filled - 1)
        source.label_column = names[tag] if tag < len(names) else None
    if kind and tag in extra:
        raise fields.tags_as_features(source)
    if kind and word == tag:
        raise source.error(
            f"column {word + 1} cannot hold both the words and the tags",
            "Set both --word_column and --tag_column",
        )

    # A column counted from the left means the same in sentences of different widths.
    may_vary = options.tag_column is not None and not options.tag_column.startswith("-")
    examples = []
    for rows in sentences:
        expected = width
        if may_vary and len(rows[0][1]) > max(word, tag, *extra) and len(rows) > 1:
            expected = _usual_width([cells for _, cells in rows])
        for number, cells in rows:
            if len(cells) != expected or not (cells[word] and cells[tag]):
                raise source.error(
                    f"expected {expected} columns, but found {sum(map(bool, cells))} in "
                    f"{quote(source.lines[number - 1])}",
                    "Give each token a line with its tag; a token that holds a space needs tabs "
                    "between the columns",
                    number,
                )
        tokens, tags = ([sys.intern(cells[at]) for _, cells in rows] for at in (word, tag))
        features = [tuple(cells[index] for index in extra) for _, cells in rows] if extra else None
        others = _other_columns(source, rows, names, {word, tag})
        examples.append(Example(rows[0][0], tokens, tags, features=features, others=others))
    sample = [cells for rows in sentences[:SAMPLE_SIZE] for _, cells in rows if len(cells) == width]
    if kind:
        _check_columns(source, list(zip(*sample, strict=True)), word, tag)
        _warn_of_comments(source, examples)
    return examples


def _other_columns(
    source: InputFile, rows: list[FileRow], names: list[str], taken: set[int]
) -> dict[str, list[str]] | None:
    if not source.keeps_others:
        return None
    columns = enumerate(zip(*(cells for _, cells in rows), strict=False))
    return {fields.column_name(names, at): list(cells) for at, cells in columns if at not in taken}


def _has_token_numbers(sentences: list[list[FileRow]]) -> bool:
    """Tells whether the first column numbers the tokens, so that the words follow it."""
    firsts = (
        [cells[0].removesuffix(".0") for _, cells in rows] for rows in sentences[:SAMPLE_SIZE]
    )
    pairs = (pair for cells in firsts for pair in itertools.pairwise(cells))
    return share(a.isdecimal() and len(a) < 10 and b == str(int(a) + 1) for a, b in pairs) > 0.6


def _pad_rows(
    source: InputFile, sentences: list[list[FileRow]], names: list[str], width: int
) -> int:
    """Pads the rows whose last cells are empty, and returns the number of columns."""
    features = source.options.feature_columns or ()
    if not (names or features) or (delimiter := _delimiter(source)) == " ":
        return width
    first_line = source.lines[sentences[0][0][0] - 1]
    numbers = [int(name) for name in features if name.isdecimal() and len(name) < 10]
    width = max(width, len(names), min(max(numbers, default=0), first_line.count(delimiter) + 1))
    for rows in sentences:
        for number, cells in rows:
            if names or source.lines[number - 1].count(delimiter) >= width - 1:
                cells += [""] * (width - len(cells))
    return width


def _sample_rows(source: InputFile) -> list[list[str]]:
    return [cells for cells in map(_splitter(source), _sample_lines(source)) if cells]


def _sample_lines(source: InputFile) -> list[str]:
    """Returns the first lines without titles and comments, and with no space in sentence ids."""
    preamble = find_preamble(source)
    above = {source.lines[number - 1] for number in (*preamble.hint, *preamble.titles)}
    lines = [line for line in source.sample if line[:2] != "# " and line not in above]
    lines = lines or source.sample
    return [_SPACED_ID.sub(r"\1_", line) for line in lines]


def _delimiter(source: InputFile) -> str:
    if source.grid is not None:
        return "\t"
    if given := source.options.delimiter or (find_preamble(source).delimiter or "").strip(" "):
        return given
    lines = _sample_lines(source)
    # A tab at the end of a line opens an empty cell, unless spaces divide the columns.
    if share("\t" in (line.strip() if " " in line else line) for line in lines) >= 0.5:
        return "\t"
    # A mark can only be the delimiter if nearly every line has it, and few have spaces besides.
    candidates = "".join(
        mark
        for mark in ",;|"
        if share(mark in line for line in lines) > 0.9
        and share(" " in line.strip().replace(f"{mark} ", "") for line in lines) < 0.5
    )
    # Words seldom hold a mark, but later columns often do, as in `0,5` or `Case=Nom|Number=Sing`.
    firsts = (next((one for one in line if one in candidates), " ") for line in lines)
    return max(candidates, key=Counter(firsts).__getitem__, default=" ")


def _splitter(source: InputFile) -> Callable[[str], list[str]]:
    delimiter = _delimiter(source)
    is_quoted = delimiter != "\t" or (source.grid is None and is_quoted_tsv(source.lines))

    def split(line: str) -> list[str]:
        if delimiter == " " and _LABEL_STUDIO_GAP in line:
            word, _, tag = line.strip().rpartition(_LABEL_STUDIO_GAP)
            return [word, *_LABEL_STUDIO_GAP.split(), tag] if word else words_between_spaces(line)
        if delimiter == " " or (delimiter == "\t" and "\t" not in line):
            return words_between_spaces(line)
        if not is_quoted or '"' not in line:
            cells = line.split(delimiter)
        else:
            cells = split_line(line, delimiter)
        cells = [cell.strip(" ") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells

    return split


def _sentences(source: InputFile) -> Iterator[list[FileRow]]:
    split, tabbed = _splitter(source), _delimiter(source) == "\t"
    width = _usual_width(_sample_rows(source))
    rows: list[FileRow] = []
    comments = []
    preamble = find_preamble(source)
    source.warn_of_lines(preamble.titles, "skipped above the header")
    above = {*preamble.hint, *preamble.titles}
    for number, line in enumerate(source.lines, 1):
        if number in above:
            continue
        cells = split(line) if line.strip() else []
        if not cells or cells[0] == _DOCUMENT_MARK:
            if rows:
                yield rows
            rows = []
        elif rows or line[0] != "#":
            rows.append((number, cells))
        elif _METADATA.match(line):
            comments += [number] * (source.keeps_others and not _READ_METADATA.match(line))
        elif line.startswith("# ") and _is_comment(line, cells, width, tabbed):
            comments.append(number)
        else:
            rows.append((number, cells))
    if rows:
        yield rows
    source.warn_of_lines(comments, "skipped as a comment")


def _is_comment(line: str, cells: list[str], width: int, tabbed: bool) -> bool:
    return "\t" not in line.rstrip() if tabbed else len(cells) != width


def _take_header(source: InputFile, sentences: list[list[FileRow]]) -> list[str]:
    """Removes and returns the row that names the columns, if there is one."""
    _, cells = sentences[0][0]
    has_header = source.options.header
    if has_header is None:
        tags = header_tags(source, cells)
        # "Word POS" may be a token that is tagged POS.
        has_header = tags is not None and not any(
            row[tags : tags + 1] == [cells[tags]] and row != cells
            for rows in sentences
            for _, row in rows
        )
    if not has_header:
        return []
    sentences[:] = [kept for rows in sentences if (kept := [r for r in rows if r[1] != cells])]
    return cells


def _column(
    source: InputFile, flag: str, names: list[str], width: int, usual: Sequence[str], default: int
) -> int:
    if given := getattr(source.options, flag):
        return fields.find_given(source, flag, given, names[:width], width)
    return next(iter(fields.find_named(names[:width], usual)), default)


def _check_columns(source: InputFile, columns: list[Sequence[str]], word: int, tag: int) -> None:
    """Warns or fails if the default columns look like the wrong ones."""
    if not columns:
        return
    if source.options.word_column is None:
        if marks_spans(columns[word]) and not marks_spans(columns[tag]):
            raise source.error(
                f"column {word + 1} holds tags, not words",
                f"Set --word_column={tag + 1} --tag_column={word + 1}",
            )
        are_numbers = share(cell.isdigit() for cell in columns[word]) > 0.9
        if len(columns) > 2 and len(columns[word]) > 2 and are_numbers:
            raise source.error(
                f"column {word + 1} holds numbers", "Set --word_column to the column of the words"
            )
    if source.options.tag_column is None and marks_spans(columns[tag]):
        labels = [{cell[2:] for cell in column if is_span_tag(cell)} for column in columns]
        for index, found in enumerate(labels):
            is_other = index != word and columns[index] != columns[tag]
            if is_other and found and labels[tag] <= found:
                if labels[tag] and not source.label_column:
                    raise source.error(
                        f"both column {index + 1} and column {tag + 1} have entity tags",
                        "Set --tag_column to the right one, or if they are levels of nesting to "
                        f"{index + 1},{tag + 1}",
                    )
                source.warn(
                    f"read the tags of column {tag + 1}, but column {index + 1} also has entity "
                    "tags. To choose, set --tag_column"
                )
                break


def _warn_of_comments(source: InputFile, examples: list[Example]) -> None:
    """Warns of a line such as `# news` that was read as a token, if no other has its tag."""
    if opening := [example for example in examples if (example.tokens or [])[:1] == ["#"]]:
        pairs = (zip(e.tokens or [], e.tags or [], strict=True) for e in examples)
        usual = {"#", OUTSIDE, *(tag for pair in pairs for word, tag in pair if word != "#")}
        source.warn_of_lines(
            [example.line for example in opening if (example.tags or [])[0] not in usual],
            "read as the token #, with a tag that no other token has. Remove it if it is a comment",
        )


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(map(len, rows))
    # Of equally common widths the first wins, unless it is too narrow to hold a tag.
    return max(counts, key=lambda width: (counts[width], width > 1), default=0)
