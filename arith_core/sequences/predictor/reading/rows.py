"""One line of typed text or CSV, cut into words."""

import csv
import re
from typing import NamedTuple

from arith_core.errors import UserError
from arith_core.sequences.predictor.reading.entry import check_count, is_term, read_term

_LIKE_ASCII = str.maketrans("−–‐﹣－，；", "-----,;")
_ASSIGNMENT = re.compile(r"[A-Za-z]\w{0,20}[(\[](-?[0-9]+)[)\]]\s*=\s*([^\s,;]+)[,;]?")
_LABEL = re.compile(r"([^\W\d_][^:=,;\t]{0,200}):?[:=]\s*")
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}([,\u00a0\u202f\u2009][0-9]{3})+")
# A cell that is meant as a number, and so must not pass for a title or a name.
_NUMBER_LIKE = re.compile(r"(?i)[-+.(]?\d|\?|\.\.\.|…|#[A-Z]|-?(nan|inf|infinity|n/?a|null|none)$")
_OPENING, _CLOSING = "[({", "])}"


class Row(NamedTuple):
    place: str  # the file and line
    words: list[str]  # "" is an empty cell; none trails
    label: str | None  # a name in front of the terms
    goes_on: bool  # it ends with a separator, or inside a bracket

    @property
    def is_text(self) -> bool:
        """A title or a header: it starts with no number, and holds at most one."""
        start = next((word for word in self.words if word), "")
        return not _NUMBER_LIKE.match(start) and sum(map(is_term, self.words)) < 2 and not self.label


def read_row(line: str, place: str) -> Row:
    line = line.translate(_LIKE_ASCII)
    if match := _ASSIGNMENT.fullmatch(line.strip()):
        return Row(place, list(match.groups()), None, False)
    if re.fullmatch(r"\([0-9]+\)", line):  # in a spreadsheet, perhaps a negative number
        return Row(place, [line], None, False)
    label = None
    if (match := _LABEL.match(line)) and sum(
        map(is_term, re.split(r"[\s,;\[{(]+", line[match.end() :], maxsplit=4))
    ) > 1:
        label, line = match[1].strip(), line[match.end() :]
    opens = line.startswith(tuple(_OPENING))
    inner = line.lstrip(_OPENING + " ") if opens else line
    closes = bool(re.search(r"(?:^|[\d?.…,\s])[\])}][\s,;\])}]*$", inner[-40:])) and not re.match(r"\W*[^\W\d]", inner)
    inner = inner.rstrip(_CLOSING + ",; \t") if closes else inner
    words = _words(inner, place)
    goes_on = not closes and (opens or (inner.endswith((",", ";")) and not inner.endswith((",,", ";;"))))
    while words and not words[-1]:
        words.pop()
    if label is None and len(words) > 2 and _is_name(words[0]) and all(map(is_term, words[1:3])):
        label, words = words[0], words[1:]
    return Row(place, words, label, goes_on)


def _is_name(word: str) -> bool:
    return word[:1].isalpha() and not _NUMBER_LIKE.match(word) and not is_term(word.split()[-1])


def _words(line: str, place: str) -> list[str]:
    delimiter = next((mark for mark in "\t;," if mark in line), " ")
    check_count(line.count(delimiter) - 1 if delimiter != " " else len(line.split(maxsplit=300_000)), place)
    if '"' in line:
        try:
            return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
        except csv.Error as error:
            raise UserError(f"{place}: {error}") from None
    if re.match(r"\W*[^\W\d]", line) and delimiter != " ":
        return [cell.strip() for cell in line.split(delimiter)]
    pieces = re.split(r"[;\t]|,? +", line)
    if re.match(r"\W*\d", line) and (len(pieces) > 1 or "," not in line):
        # Among other separators, 1,000 could be one term or two.
        for piece in filter(_GROUPED.fullmatch, pieces):
            read_term(piece, place)
    return [word for cell in re.split("[,;\t]", line) for word in cell.split() or [""]]
