"""A file of examples, as people save it, to pairs of a query and a response."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from arith_core.coupling.learning.examples import (
    FEWEST_EXAMPLES,
    MOST_CHARACTERS,
    MOST_EXAMPLES,
    Examples,
    Numbered,
    checked_examples,
    places_in_words,
)
from arith_core.coupling.windows.layout import Pair
from arith_guess.errors import UserError
from arith_guess.text import SPREADSHEET_ERROR, read_text, universal_lines

_MOST_TITLES = 10
_DELIMITERS = {"\t": "tab", ",": "','", ";": "';'"}
_QUERY_NAMES = ["query", "input", "question", "prompt", "source", "problem", "context", "x"]
_RESPONSE_NAMES = ["response", "output", "answer", "completion", "target", "solution", "result", "label", "y"]
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_ROUNDED = re.compile(r"-?[0-9]([.,][0-9]+)?E\+[0-9]+")  # what a spreadsheet makes of a long number
# Lines without a delimiter, if all are of one of these forms.
_ONE_COLUMN = {"OUT:": re.compile(r"IN:(.*)OUT:(.*)")}
_ONE_COLUMN |= {arrow: re.compile(f"(.*){arrow}(.*)") for arrow in ("=>", "->", "→")}
_ONE_COLUMN["="] = re.compile(r"([^=]*=)(.*)")
_COLUMNS = re.compile(r"([\w .-]*\w[\w .-]*),([\w .-]*\w[\w .-]*)")
_BY_NAME = "--split question,answer"
Source = str | Path | Iterable[Any]


class _Line(NamedTuple):
    number: int
    text: str

    @property
    def place(self) -> str:
        return f"line {self.number}"


def read_examples(text: str, split: str | None = None) -> list[Pair]:
    """The pairs in a text of any form that `arith learn` reads."""
    return parse_examples(text, "the examples", split).pairs


def parse_examples(text: str, name: str, split: str | None = None, fewest: int = FEWEST_EXAMPLES) -> Examples:
    """`split` is the text between a query and its response; or their two columns or keys, as in `2,1` or `q,a`."""
    if split is not None and not (isinstance(split, str) and split):
        raise UserError(f"split must be text, such as '=>' or 'question,answer', not {split!r}")
    lines = [_Line(number, line) for number, line in enumerate(universal_lines(text), start=1) if line.strip()]
    if len(lines) > 2 and lines[0].text.startswith("```") and lines[-1].text.strip() == "```":
        lines = lines[1:-1]  # pasted from Markdown
    try:
        numbered = [one for one in _pairs_in(lines, split) if "".join(one.pair).strip()] if lines else []
        _refuse_spoilt_cells(numbered)
    except UserError as error:
        raise UserError(f"{name}, {error}") from None
    return checked_examples(numbered, name, fewest)


def _pairs_in(lines: Sequence[_Line], split: str | None) -> list[Numbered]:
    columns = _COLUMNS.fullmatch(split or "")
    wanted = [name.strip() for name in columns.groups()] if columns else []
    if (items := _json_items(lines)) is not None:
        if split and not wanted:
            raise UserError(f"which is JSON, needs the names of two keys as its split, such as q,a, and not {split!r}")
        return [_json_pair(item, place, wanted) for place, item in items]
    if len(lines) > 2 * MOST_EXAMPLES:
        raise UserError(f"with {len(lines):,} lines, is too long: at most {MOST_EXAMPLES:,} examples are taken")
    if wanted:
        return _chosen_columns(lines, wanted)
    return _divided_at(lines, split.replace("\\t", "\t")) if split else _table_pairs(lines)


def _json_items(lines: Sequence[_Line]) -> list[tuple[str, Any]] | None:
    """Each with its place: of JSON lines, of an array, or of the longest array in one object. None if it is no JSON."""
    start = "\n".join(line.text for line in lines[:3])
    is_array = re.match(r'\s*\[\s*(\{\s*"|\[\s*"|\[\s*-?\d+\s*,)', start)
    is_object = re.match(r'\s*\{\s*"', start) and (len(lines) == 1 or not lines[0].text.rstrip().endswith("}"))
    if "\t" in lines[0].text:
        return None
    if is_array or is_object:
        whole = _json("\n".join(line.text for line in lines), lines[0].place)
        arrays: list[list[Any]] = (
            [whole] if is_array else [value for value in whole.values() if isinstance(value, list)]
        )
        if arrays:
            longest: list[Any] = max(arrays, key=len)
            return [(f"item {number}", item) for number, item in enumerate(longest, start=1)]
    if re.match(r' *[\[{] ?"', start):
        return [(line.place, _json(line.text, line.place)) for line in lines]
    return None


def _json(text: str, place: str) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)  # numbers stay text, so that none loses a digit
    except (ValueError, RecursionError):
        raise UserError(f"{place} is not valid JSON: {text!r:.50}") from None


def _json_pair(item: Any, place: str, wanted: Sequence[str]) -> Numbered:
    parts = item
    if isinstance(item, dict):
        if not (columns := _places_of(wanted, list(item)) if wanted else _named_columns(list(item), or_two=True)):
            keys = ", ".join(item)
            raise UserError(f"{place} has the keys {keys:.60}; name the query's and the response's, as in {_BY_NAME}")
        parts = [list(item.values())[column] for column in columns]
    elif isinstance(item, list) and (columns := _places_of(wanted, [""] * len(item))):
        parts = [item[column] for column in columns]
    if not (isinstance(parts, list) and len(parts) == 2 and all(isinstance(part, str) for part in parts)):
        raise UserError(f'{place} must be like {{"query": "57+48=", "response": "501"}}, not {item!r:.50}')
    return Numbered(place, Pair(*(re.sub(r"\s*[\r\n]\s*", " ", part.strip()) for part in parts)))


def _named_columns(names: Sequence[str], or_two: bool = False) -> tuple[int, int] | None:
    """The places of the query and the response, if both have a usual name; `or_two`, if there are no others."""
    names = [name.strip().lower() for name in names]
    query, response = ([names.index(one) for one in usual if one in names] for usual in (_QUERY_NAMES, _RESPONSE_NAMES))
    if query and response:
        return query[0], response[0]
    if or_two and len(names) == 2 and not (len(query) == 2 or len(response) == 2):
        return (1, 0) if query == [1] or response == [0] or names == ["a", "q"] else (0, 1)
    return None


def _places_of(wanted: Sequence[str], names: Sequence[str]) -> tuple[int, int] | None:
    """Of two columns that are given by their names, or by their numbers from 1."""
    places = {str(place + 1): place for place in range(len(names))}
    places |= {name.strip(): place for place, name in enumerate(names) if not name.strip().isdigit()}
    return (places[wanted[0]], places[wanted[1]]) if wanted and set(wanted) <= places.keys() else None


def _chosen_columns(lines: Sequence[_Line], wanted: Sequence[str]) -> list[Numbered]:
    for delimiter in _DELIMITERS:
        (names,) = _rows(lines[:1], delimiter)
        if len(names) > 1 and (columns := _places_of(wanted, names)):
            has_header = not all(map(str.isdigit, wanted))
            return _without_titles(_cut(lines[has_header:], delimiter, columns, len(names)))
    raise UserError(f"{lines[0].place} has no columns {' and '.join(wanted)}: {lines[0].text!r:.50}")


def _divided_at(lines: Sequence[_Line], mark: str) -> list[Numbered]:
    """At its last place in each line."""
    for line in lines:
        if mark not in line.text:
            raise UserError(f"{line.place} has no {mark!r} before its response: {line.text!r:.50}")
    return _without_titles([Numbered(line.place, Pair(*line.text.rpartition(mark)[::2])) for line in lines])


def _table_pairs(lines: Sequence[_Line]) -> list[Numbered]:
    for (number, line), delimiter in itertools.product(enumerate(lines[:_MOST_TITLES]), _DELIMITERS):
        (names,) = _rows([line], delimiter)
        columns = _named_columns(names)
        # Names of one letter could be an example, anywhere but in the first line.
        if columns and (number == 0 or min(len(names[column]) for column in columns) > 1):
            return _cut(lines[number + 1 :], delimiter, columns, len(names))

    # A file with a tab on most lines is split at tabs alone, so there commas are tokens like any other.
    if 2 * sum("\t" in line.text for line in lines) > len(lines):
        return _without_titles(_cut(lines, "\t"))
    n_pairs = {one: sum(len(_unpadded(row, 2)) == 2 for row in _rows(lines, one)) for one in ",;"}
    best = max(n_pairs, key=n_pairs.__getitem__)
    is_csv = 2 * n_pairs[best] > len(lines)
    for mark, form in _ONE_COLUMN.items():
        matches = [(line, match) for line in lines if (match := form.fullmatch(line.text.strip()))]
        if len(matches) < len(lines):
            continue
        if not is_csv or mark == "OUT:":
            return [Numbered(line.place, Pair(*match.groups())) for line, match in matches]
        if n_pairs[best] == len(lines) and not re.search(rf'{re.escape(mark)}["\s]*{best}', lines[0].text):
            raise UserError(
                f"{lines[0].place}, {lines[0].text!r:.50}, can be divided at {best!r} or at {mark!r}; "
                f"choose with --split '{best}' or --split '{mark}'"
            )
    return _without_titles(_cut(lines, best))


def _rows(lines: Sequence[_Line], delimiter: str) -> list[list[str]]:
    """Between tabs, quotes are tokens too, unless each one in the file belongs to a cell that is wholly quoted."""
    rows = [line.text.split(delimiter) for line in lines]
    if delimiter == "\t" and not all('"' not in cell or _QUOTED.fullmatch(cell) for row in rows for cell in row):
        return rows
    try:
        return [next(csv.reader([line.text], delimiter=delimiter)) for line in lines]
    except csv.Error as error:
        raise UserError(f"a line cannot be read: {error}") from None


def _unpadded(cells: list[str], n_columns: int) -> list[str]:
    """A spreadsheet pads its rows with empty cells."""
    return cells if any(cell.strip() for cell in cells[n_columns:]) else cells[:n_columns]


def _cut(lines: Sequence[_Line], delimiter: str, columns: Sequence[int] = (0, 1), n_columns: int = 2) -> list[Numbered]:
    """Columns past the two are notes."""
    numbered = []
    for line, row in zip(lines, _rows(lines, delimiter), strict=True):
        cells = _unpadded(row, n_columns)
        if not max(columns) < len(cells) <= n_columns:
            mark = "tab" if delimiter == "\t" else f"tab or {_DELIMITERS[delimiter]}"
            found = f"{len(cells)} columns" if len(cells) > n_columns else f"no {mark} before its response"
            needs = f"it needs a query and a response, unlike {line.text!r:.50}"
            raise UserError(f"{line.place} has {found}; {needs}. --split names another separator, or two columns")
        numbered.append(Numbered(line.place, Pair(*(cells[column] for column in columns))))
    return numbered


def _without_titles(numbered: list[Numbered]) -> list[Numbered]:
    """A title, or a header with its own names, has in each cell a letter that its column has nowhere else."""
    columns = [set("".join(one.pair[column] for one in numbered[_MOST_TITLES:])) for column in (0, 1)]

    def is_title(one: Numbered) -> bool:
        cells = [(cell, known) for cell, known in zip(one.pair, columns, strict=True) if cell.strip()]
        return all(any(letter.isalpha() and letter not in known for letter in cell) for cell, known in cells)

    n_titles = (
        len(list(itertools.takewhile(is_title, numbered[:_MOST_TITLES]))) if len(numbered) >= FEWEST_EXAMPLES else 0
    )
    return numbered[n_titles:]


def _refuse_spoilt_cells(numbered: Sequence[Numbered]) -> None:
    """Unless the task itself writes such things, which the other cells would show."""

    def is_spoilt(cell: str) -> bool:
        return bool(SPREADSHEET_ERROR.fullmatch(cell.strip()) or _ROUNDED.fullmatch(cell.strip()))

    spoilt = [(one.place, cell) for one in numbered for cell in one.pair if is_spoilt(cell)]
    usual = set("".join(cell for one in numbered for cell in one.pair if not is_spoilt(cell)))
    spoilt = [(place, cell) for place, cell in spoilt if not set(cell) <= usual]
    if 0 < len(places := list(dict.fromkeys(place for place, _ in spoilt))) < len(numbered):
        raise UserError(
            f"{places_in_words(places)}: a spreadsheet seems to have spoilt a cell, as in {spoilt[0][1]!r:.30}; "
            "export the cells as text, or remove these examples"
        )


def examples_in(source: Source, split: str | None = None, fewest: int = FEWEST_EXAMPLES) -> tuple[str, Examples]:
    """A label, and the examples of a file or of a list of pairs."""
    if isinstance(source, str | Path):
        path = None if str(source) == "-" else Path(source).expanduser()
        label = path.name if path else "standard input"
        return label, parse_examples(read_text(path, 8 * MOST_CHARACTERS), label, split, fewest)
    numbered = (_numbered(number, pair) for number, pair in enumerate(source, start=1))
    return "pairs", checked_examples(numbered, "the list", fewest)


def _numbered(number: int, pair: Any) -> Numbered:
    is_pair = isinstance(pair, tuple | list) and len(pair) == 2 and all(isinstance(part, str) for part in pair)
    if not is_pair:
        raise UserError(f"pair {number} must be two strings, a query and its response, not {pair!r:.50}")
    return Numbered(f"pair {number}", Pair(*pair))
