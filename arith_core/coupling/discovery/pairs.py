"""Examples as pairs of a query and its response: read from a file, checked, and divided by length."""

import csv
import hashlib
import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from arith_core._text import split_lines
from arith_core.errors import UserError

FEWEST_EXAMPLES, MOST_EXAMPLES = 50, 100_000
MOST_CHARACTERS, LONGEST_EXAMPLE, LARGEST_ALPHABET = 3_000_000, 20_000, 250
_HELD_OUT_SHARE = 0.1
_MOST_TITLES = 10
_DELIMITERS = {"\t": "tab", ",": "comma", ";": "semicolon"}
_HEADERS = [("query", "response"), ("input", "output"), ("question", "answer"), ("prompt", "completion")]
_HEADERS += [("source", "target"), ("input", "target"), ("problem", "solution"), ("problem", "answer"), ("x", "y")]


class Pair(NamedTuple):
    query: str
    response: str


Numbered = tuple[str, Pair]  # with where it stands, such as "line 7"


def parse_pairs(text: str, name: str) -> list[Pair]:
    """Lines of query<TAB>response, a CSV of two columns, or JSON lines. The first line decides which."""
    lines = [(f"{name}, line {number}", line) for number, line in enumerate(split_lines(text), start=1) if line.strip()]
    if len(lines) > 2 * MOST_EXAMPLES:
        raise UserError(f"{name} has {len(lines):,} lines, and at most {MOST_EXAMPLES:,} examples are taken")
    if len(lines) > 1 and lines[0][1].startswith("```") and lines[-1][1].strip() == "```":
        lines = lines[1:-1]  # pasted from Markdown
    first = lines[0][1] if lines else ""
    if "\t" not in first and first.lstrip().startswith(('{"', '["', '{ "', '[ "')):
        numbered = [(place, _json_pair(line, place)) for place, line in lines]
    elif header := _named_header(lines):
        numbered = [(place, header.pair_in(line, place)) for place, line in lines[header.number + 1 :]]
    else:
        numbered = _without_titles(list(_delimited_pairs(lines)))
    return checked_pairs((one for one in numbered if "".join(one[1]).strip()), name)


class _Header(NamedTuple):
    """A line that names the two columns. What stands above it is a title, and other columns are notes."""

    number: int  # among the lines that are not blank
    delimiter: str
    is_quoted: bool
    columns: tuple[int, int]
    n_columns: int

    def pair_in(self, line: str, place: str) -> Pair:
        cells = _cells(line, self.delimiter, self.is_quoted)
        if len(cells) <= max(self.columns):
            raise UserError(f"{place} has no {_DELIMITERS[self.delimiter]} before its response: {line!r:.50}")
        if any(cell.strip() for cell in cells[self.n_columns :]):
            raise UserError(f"{place} has {len(cells)} columns, and the header has {self.n_columns}: {line!r:.50}")
        return Pair(*(cells[column] for column in self.columns))


def _cells(line: str, delimiter: str, is_quoted: bool) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter)) if is_quoted else line.split(delimiter)


def _named_header(lines: Sequence[tuple[str, str]]) -> _Header | None:
    for (number, (_, line)), delimiter in itertools.product(enumerate(lines[:_MOST_TITLES]), _DELIMITERS):
        is_quoted = delimiter != "\t" or line.startswith('"')
        names = [cell.strip().lower() for cell in _cells(line, delimiter, is_quoted)]
        for query, response in _HEADERS:
            # Names of one letter could be an example, anywhere but in the first line.
            if query in names and response in names and (len(query) > 1 or number == 0):
                return _Header(number, delimiter, is_quoted, (names.index(query), names.index(response)), len(names))
    return None


def _delimited_pairs(lines: Sequence[tuple[str, str]]) -> Iterator[Numbered]:
    """A file with a tab on most lines is split at tabs alone, so there quotes and commas are tokens like any other."""
    if 2 * sum("\t" in line for _, line in lines) > len(lines):
        rows, delimiter = [line.split("\t") for _, line in lines], "tab"
    else:
        by_delimiter = {one: [next(csv.reader([line], delimiter=one)) for _, line in lines] for one in ",;"}
        best = max(by_delimiter, key=lambda one: sum(len(_unpadded(row)) == 2 for row in by_delimiter[one]))
        rows, delimiter = by_delimiter[best], f"tab or {best!r}"
    for (place, line), cells in zip(lines, map(_unpadded, rows), strict=True):
        if len(cells) != 2:
            found = f"no {delimiter}" if len(cells) < 2 else f"{len(cells)} columns"
            raise UserError(f"{place} has {found}; it needs a query, a tab and a response, unlike {line!r:.50}")
        yield place, Pair(*cells)


def _unpadded(cells: list[str]) -> list[str]:
    """A spreadsheet pads its rows with empty cells."""
    return cells if any(cell.strip() for cell in cells[2:]) else cells[:2]


def _json_pair(line: str, place: str) -> Pair:
    try:
        # Numbers stay text, so that none loses a digit.
        value = json.loads(line, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise UserError(f"{place} is not valid JSON: {line!r:.50}") from None
    if isinstance(value, dict):
        keys = next((header for header in _HEADERS if set(header) <= value.keys()), None)
        value = [value[key] for key in keys] if keys else None
    if not (isinstance(value, list) and len(value) == 2 and all(isinstance(part, str) for part in value)):
        raise UserError(f'{place} must be like {{"query": "57+48=", "response": "501"}}, not {line!r:.50}')
    return Pair(*value)


def _without_titles(numbered: list[Numbered]) -> list[Numbered]:
    """In a title, or a header with names of its own, each cell has letters that occur in no later example."""
    characters = {character for _, pair in numbered[_MOST_TITLES:] for character in "".join(pair)}

    def is_title(one: Numbered) -> bool:
        cells = [cell for cell in one[1] if cell.strip()]
        return all(any(letter.isalpha() and letter not in characters for letter in cell) for cell in cells)

    n_titles = len(list(itertools.takewhile(is_title, numbered[:_MOST_TITLES]))) if characters else 0
    return numbered[n_titles:]


def checked_pairs(numbered: Iterable[Numbered], name: str) -> list[Pair]:
    """Each different example once, without the spaces around it."""
    seen: dict[str, Numbered] = {}
    for place, raw in numbered:
        pair = Pair(raw.query.strip(" "), raw.response.strip(" "))
        _check_one(pair, place)
        earlier_place, earlier = seen.setdefault(pair.query, (place, pair))
        if earlier != pair:
            responses = (
                f"{pair.response!r:.30} here, and {earlier.response!r:.30} at {earlier_place.rpartition(', ')[2]}"
            )
            raise UserError(f"{place}: the query {pair.query!r:.40} has two responses: {responses}")
    pairs = [pair for _, pair in seen.values()]

    if len(pairs) < FEWEST_EXAMPLES:
        raise UserError(f"{name} has too few examples: {len(pairs)} different ones, and {FEWEST_EXAMPLES} are needed")
    for what, found, limit in (
        ("examples", len(pairs), MOST_EXAMPLES),
        ("characters", sum(len(pair.query) + len(pair.response) for pair in pairs), MOST_CHARACTERS),
        ("different characters", len(alphabet_of(pairs)), LARGEST_ALPHABET),
    ):
        if found > limit:
            raise UserError(f"{name} has {found:,} {what}, and the limit is {limit:,}")
    if not any(pair.response for pair in pairs):
        raise UserError(f"every response in {name} is empty")
    if len({len(pair.query) for pair in pairs}) == 1:
        length = len(pairs[0].query)
        raise UserError(
            f"all queries of {name} have one length, {length}, so none can be held out as longer; mix sizes"
        )
    return pairs


def _check_one(pair: Pair, place: str) -> None:
    text = pair.query + pair.response
    if not pair.query:
        raise UserError(f"{place} has an empty query")
    if len(text) > LONGEST_EXAMPLE:
        raise UserError(f"{place} has {len(text):,} characters, and the limit is {LONGEST_EXAMPLE:,}")
    if not text.isprintable():
        unprintable = next(character for character in text if not character.isprintable())
        raise UserError(f"{place} holds {unprintable!r}, which is not printable")


def alphabet_of(pairs: Iterable[Pair]) -> str:
    return "".join(sorted(set("".join(pair.query + pair.response for pair in pairs))))


def fingerprint_of(pairs: Sequence[Pair]) -> str:
    return hashlib.sha256(json.dumps(pairs).encode()).hexdigest()[:12]


def split_by_length(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """The examples to train on, and about a tenth whose queries are all longer than any of those."""
    lengths = sorted(len(pair.query) for pair in pairs)
    border = lengths[int((1 - _HELD_OUT_SHARE) * len(lengths))]
    shortest_held_out = max(border, lengths[0] + 1)
    shorter = [pair for pair in pairs if len(pair.query) < shortest_held_out]
    longest = [pair for pair in pairs if len(pair.query) >= shortest_held_out]
    return shorter, longest
