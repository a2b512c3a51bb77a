"""Typed text, b-files and CSV: which words are terms, which are indices, and how many sequences there are."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from arith_core._text import SPREADSHEET_ERROR, numbered_lines
from arith_core.errors import UserError
from arith_core.sequences.predictor.reading.entry import Entry, check_count, is_term, read_term
from arith_core.sequences.predictor.reading.rows import Row, read_row

_INDEX_NAMES = {"", "n", "i", "k", "x", "index", "idx", "no", "no.", "#", "position", "offset"}
_COMMENT = re.compile(f" (?!{SPREADSHEET_ERROR.pattern})#.*")
_ELLIPSES = ("...", "…")
_MOST_TITLES = 100


class Word(NamedTuple):
    text: str
    place: str  # the file and line


class _Column(NamedTuple):
    name: str
    cells: list[Word]

    @property
    def holds_numbers(self) -> bool:
        return any(re.match(r"\W?\d", cell.text) for cell in self.cells)

    @property
    def is_index(self) -> bool:
        return self.name.lower() in _INDEX_NAMES


def plain_entries(text: str, origin: str) -> list[Entry]:
    header, rows = _header_and_body(_rows(text, origin))
    if not rows:
        return []
    if any(row.label for row in rows):
        return _one_to_a_row(rows)
    widest = max((len(row.words) for row in rows if not _is_ellipsis(row)), default=0)
    if _names_columns(header, len(rows), widest):
        return _columns(header, rows)
    if len(rows) > 1 and _is_b_file(rows):
        return _columns(["n", "a(n)"], rows)
    if widest <= 1 or all(row.goes_on for row in rows[:-1]):
        return [Entry(None, _terms(_words_of(rows)), None)]
    return _one_to_a_row(rows)


def _rows(text: str, origin: str) -> list[Row]:
    rows = []
    for number, line in numbered_lines(text):
        row = read_row(_COMMENT.sub("", line).rstrip(" "), f"{origin}, line {number}")
        if row.words:
            rows.append(row)
            check_count(len(rows) - _MOST_TITLES, origin)
    return rows


def _header_and_body(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The words of the last title, if any, and the rows below it; both without empty columns on the left."""
    titles = list(itertools.takewhile(lambda row: row.is_text, rows))
    if len(titles) > 1 and is_term(titles[-1].words[-1]):
        titles.pop()  # more likely a damaged first row than a second title
    body = rows[len(titles) :]
    first_cells = (next(place for place, word in enumerate(row.words) if word) for row in body)
    margin = min(first_cells, default=0)
    header = titles[-1].words[margin:] if titles else []
    return header, [row._replace(words=row.words[margin:]) for row in body]


def _is_ellipsis(row: Row) -> bool:
    return len(row.words) == 1 and row.words[0] in _ELLIPSES


def _names_columns(header: list[str], n_rows: int, widest: int) -> bool:
    """Or else it is a title of several words. A name such as `n` settles it; without one, the shape must."""
    if len(header) < max(2, widest):
        return False
    if any(name.lower() in _INDEX_NAMES for name in header):
        return widest > 0
    return n_rows > 2 and widest > 1


def _words_of(rows: Sequence[Row]) -> list[Word]:
    return [Word(text, row.place) for row in rows for text in row.words]


def _terms(words: Sequence[Word]) -> list[int | None]:
    *kept, last = words
    check_count(len(kept), last.place)
    if without_dots := re.sub(r"(\.\.\.|…|\.)$", "", last.text):
        kept.append(Word(without_dots, last.place))
    return [read_term(*word) for word in kept]


def _steps_by_one(words: Sequence[str]) -> list[bool]:
    numbers = [int(float(word)) if re.fullmatch(r"-?[0-9]{1,15}(\.00?)?", word) else None for word in words]
    return [first is not None and second == first + 1 for first, second in itertools.pairwise(numbers)]


def _is_b_file(rows: Sequence[Row]) -> bool:
    """Mostly two words to a line, and mostly counting up. `_columns` then names any line that does not."""
    n_counting = sum(_steps_by_one([row.words[0] for row in rows]))
    n_pairs = sum(len(row.words) == 2 for row in rows)
    return 2 * n_counting > len(rows) - 1 and 2 * n_pairs > len(rows)


def _first_index(words: Sequence[Word]) -> int | None:
    first = read_term(*words[0])
    steps = _steps_by_one([word.text for word in words])
    for is_fine, (before, word) in zip(steps, itertools.pairwise(words), strict=True):
        if not is_fine:
            raise UserError(
                f"{word.place}: the index {word.text!r:.30} follows {before.text!r:.30}, but indices must rise by 1"
            )
    return first


def _columns(header: list[str], rows: list[Row]) -> list[Entry]:
    # A column without any number holds notes.
    columns = [column for column in _transposed(header, rows) if column.holds_numbers]
    indices = [column for column in columns if column.is_index]
    values = [column for column in columns if not column.is_index]
    if not indices and len(values) > 1 and all(_steps_by_one([cell.text for cell in values[0].cells])):
        indices = [values.pop(0)]
    if not values and len(indices) > 1:
        values = [indices.pop()]

    first = _first_index(indices[-1].cells) if indices else None
    entries = []
    for name, cells in values:
        while not cells[-1].text:  # a column may be shorter than the others
            cells.pop()
        entries.append(Entry(name if len(values) > 1 else None, _terms(cells), first))
    return entries


def _transposed(header: list[str], rows: list[Row]) -> list[_Column]:
    if len(rows) > 1 and rows[-1].words[0] in _ELLIPSES:
        rows = rows[:-1]
    columns = [_Column(name, []) for name in header]
    for row in rows:
        if len(row.words) > len(header):
            raise UserError(f"{row.place}: expected {len(header)} values, but found {len(row.words)}")
        filled_up = row.words + [""] * (len(header) - len(row.words))
        for column, text in zip(columns, filled_up, strict=True):
            column.cells.append(Word(text, row.place))
    return columns


def _one_to_a_row(rows: list[Row]) -> list[Entry]:
    """A line that ends with a comma goes on, unless the next has a name of its own."""
    groups: list[list[Row]] = []
    for row in rows:
        if groups and groups[-1][-1].goes_on and not row.label:
            groups[-1].append(row)
        else:
            groups.append([row])
    first = None
    if len(groups) > 1 and (rows[0].label or "?").lower() in _INDEX_NAMES:
        first = _first_index(_words_of(groups.pop(0)))
    entries = [Entry(group[0].label, _terms(_words_of(group)), first) for group in groups]
    if len(entries) > 1 and not all(entry.name for entry in entries):
        short = [group[0] for group, entry in zip(groups, entries, strict=True) if len(entry.terms) < 3]
        _refuse_if_unclear(rows, short)
    return entries


def _refuse_if_unclear(rows: list[Row], short: list[Row]) -> None:
    """Rows without names could be meant in other ways."""
    if short:
        odd = next((row for row in rows if len(row.words) != len(rows[0].words)), short[0])
        raise UserError(
            f"{odd.place}: these lines are neither one column, nor n and a(n), nor a sequence of 3 or more terms "
            "each; remove any thousands separators, or end a line that goes on with a comma"
        )
    first_column = [row.words[0] for row in rows]
    if len(rows) > 3 and all(_steps_by_one(first_column)) and is_term(first_column[0]):
        raise UserError(f"{rows[0].place}: the first column may be n; add a header line, or a name before each row")
