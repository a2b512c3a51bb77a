"""Typed text, b-files and CSV: which words are terms, which are indices, and how many sequences there are."""

import itertools
import re
from collections.abc import Sequence

from arith_core.errors import UserError
from arith_core.sequences.reading.entry import Entry, check_count, is_term, read_term
from arith_core.sequences.reading.rows import Row, read_row
from arith_core.sequences.reading.text import SPREADSHEET_ERROR, numbered_lines

_INDEX_NAMES = {"", "n", "i", "k", "x", "index", "idx", "no", "no.", "#", "position", "offset"}
_COMMENT = re.compile(f" (?!{SPREADSHEET_ERROR.pattern})#.*")
Word = tuple[str, str]  # with its place


def plain_entries(text: str, origin: str) -> list[Entry]:
    rows = []
    for number, line in numbered_lines(text):
        if (row := read_row(_COMMENT.sub("", line).rstrip(" "), f"{origin}, line {number}")).words:
            rows.append(row)
            check_count(len(rows) - 100, origin)
    titles = list(itertools.takewhile(lambda row: row.is_text, rows))
    if len(titles) > 1 and is_term(titles[-1].words[-1]):
        titles.pop()  # more likely a damaged first row than a second title
    if not (rows := rows[len(titles) :]):
        return []
    margin = min(next(place for place, word in enumerate(row.words) if word) for row in rows)
    rows = [row._replace(words=row.words[margin:]) for row in rows]
    header = titles[-1].words[margin:] if titles else []
    if any(row.label for row in rows):
        return _one_to_a_row(rows)
    widths = {len(row.words) for row in rows if row.words not in (["..."], ["…"])}
    has_index = bool({name.lower() for name in header} & _INDEX_NAMES)
    if len(header) > 1 and (has_index or len(rows) > 2) and len(header) >= max(widths, default=0) > 1 - has_index:
        return _columns(header, rows)
    if len(rows) > 1 and _is_b_file(rows):
        return _columns(["n", "a(n)"], rows)
    if widths <= {1} or all(row.goes_on for row in rows[:-1]):
        return [Entry(None, _terms([(word, row.place) for row in rows for word in row.words]), None)]
    return _one_to_a_row(rows)


def _terms(words: Sequence[Word]) -> list[int | None]:
    *rest, (last, place) = words
    check_count(len(rest), place)
    last = re.sub(r"(\.\.\.|…|\.)$", "", last)
    return [read_term(*word) for word in [*rest, *([(last, place)] if last else [])]]


def _steps_by_one(words: Sequence[str]) -> list[bool]:
    numbers = [int(float(word)) if re.fullmatch(r"-?[0-9]{1,15}(\.00?)?", word) else None for word in words]
    return [a is not None and b == a + 1 for a, b in itertools.pairwise(numbers)]


def _is_b_file(rows: Sequence[Row]) -> bool:
    """Mostly two words to a line, and mostly counting up. `_columns` then names any line that does not."""
    counting = 2 * sum(_steps_by_one([row.words[0] for row in rows])) > len(rows) - 1
    return counting and 2 * sum(len(row.words) == 2 for row in rows) > len(rows)


def _first_index(words: Sequence[Word]) -> int | None:
    first = read_term(*words[0])
    for fine, ((before, _), (word, place)) in zip(
        _steps_by_one([w for w, _ in words]), itertools.pairwise(words), strict=True
    ):
        if not fine:
            raise UserError(f"{place}: the index {word!r:.30} follows {before!r:.30}, but indices must rise by 1")
    return first


def _columns(header: list[str], rows: list[Row]) -> list[Entry]:
    rows = rows[:-1] if len(rows) > 1 and rows[-1].words[0] in ("...", "…") else rows
    for row in rows:
        if len(row.words) > len(header):
            raise UserError(f"{row.place}: expected {len(header)} values, but found {len(row.words)}")
    columns = [[([*row.words[i : i + 1], ""][0], row.place) for row in rows] for i in range(len(header))]
    # A column without any number holds notes.
    named = [
        (name, cells)
        for name, cells in zip(header, columns, strict=True)
        if any(re.match(r"\W?\d", w) for w, _ in cells)
    ]
    indices = [cells for name, cells in named if name.lower() in _INDEX_NAMES]
    values = [(name, cells) for name, cells in named if name.lower() not in _INDEX_NAMES]
    if not indices and len(values) > 1 and all(_steps_by_one([word for word, _ in values[0][1]])):
        indices = [values.pop(0)[1]]
    if not values and len(indices) > 1:
        values = [("", indices.pop())]
    first, entries = _first_index(indices[-1]) if indices else None, []
    for name, cells in values:
        while not cells[-1][0]:
            cells.pop()
        entries.append(Entry(name if len(values) > 1 else None, _terms(cells), first))
    return entries


def _one_to_a_row(rows: list[Row]) -> list[Entry]:
    """A line that ends with a comma goes on, unless the next has a name of its own."""
    groups: list[list[Row]] = []
    for row in rows:
        if groups and groups[-1][-1].goes_on and not row.label:
            groups[-1].append(row)
        else:
            groups.append([row])
    words = [[(word, row.place) for row in group for word in row.words] for group in groups]
    first = None
    if len(groups) > 1 and (groups[0][0].label or "?").lower() in _INDEX_NAMES:
        first, groups = _first_index(words.pop(0)), groups[1:]
    entries = [Entry(group[0].label, _terms(own), first) for group, own in zip(groups, words, strict=True)]
    if len(groups) > 1 and not all(entry.name for entry in entries):
        if short := [group[0] for group, entry in zip(groups, entries, strict=True) if len(entry.terms) < 3]:
            odd = next((row for row in rows if len(row.words) != len(rows[0].words)), short[0])
            raise UserError(
                f"{odd.place}: these lines are neither one column, nor n and a(n), nor a sequence of 3 or more terms "
                "each; remove any thousands separators, or end a line that goes on with a comma"
            )
        if len(rows) > 3 and all(_steps_by_one([row.words[0] for row in rows])) and is_term(rows[0].words[0]):
            raise UserError(f"{rows[0].place}: the first column may be n; add a header line, or a name before each row")
    return entries
