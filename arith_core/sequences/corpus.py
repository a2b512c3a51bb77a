"""The standard filter and split, and finding the corpus that is at hand."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal

import numpy as np

from arith_core._locations import OEIS_VARIABLE, fetched_oeis_dir, setting
from arith_core.errors import UserError, unknown_name
from arith_core.sequences.cache import cached
from arith_core.sequences.oeis_files import TermTable, keyword_sets, read_keywords, read_stripped
from arith_core.sequences.synthetic import synthetic_sequences

Part = Literal["train", "validation", "test"]
MIN_TERMS, MAX_TERMS = 10, 128
EXCLUDED_KEYWORDS = frozenset(["cons", "cofr", "frac", "base", "word", "fini", "tabl", "dead", "unkn", "less", "dumb"])
_DIGITS = frozenset("0123456789")


@dataclass(frozen=True, repr=False)
class Corpus:
    label: Literal["oeis", "synthetic"]
    fingerprint: str  # of the sequences that passed the filter, so the same on every machine
    parts: Mapping[Part, TermTable]
    keywords: Mapping[str, frozenset[str]]  # of the entries for which they are known

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(table):,} {part}" for part, table in self.parts.items())
        return f"Corpus({self.label} {self.fingerprint}: {sizes})"


def part_of(name: str) -> Part:
    """By a hash of the A-number, so that a sequence keeps its part as the OEIS grows."""
    bucket = int.from_bytes(hashlib.sha256(name.encode()).digest()) % 10
    return "test" if bucket == 0 else "validation" if bucket == 1 else "train"


def _is_wanted(terms: list[str], keywords: frozenset[str] | None) -> bool:
    if len(terms) < MIN_TERMS:
        return False
    if keywords is not None:
        return keywords.isdisjoint(EXCLUDED_KEYWORDS)
    distinct = set(terms)
    is_digit_expansion = len(terms) >= 50 and distinct <= _DIGITS and len(distinct) >= 9
    return not is_digit_expansion


def build_corpus(
    label: Literal["oeis", "synthetic"], table: TermTable, keywords: Mapping[str, frozenset[str]]
) -> Corpus:
    parts: dict[Part, dict[str, str]] = {"train": {}, "validation": {}, "test": {}}
    digest = hashlib.sha256()
    for name in sorted(table):
        terms = table.text[name].split(",")[:-1]
        if _is_wanted(terms, keywords.get(name)):
            text = ",".join(terms[:MAX_TERMS]) + ","
            parts[part_of(name)][name] = text
            digest.update(f"{name} {text}\n".encode())
    return Corpus(label, digest.hexdigest()[:12], {part: TermTable(text) for part, text in parts.items()}, keywords)


def load_corpus(label: str = "auto") -> Corpus:
    """`oeis` is the copy in ARITH_OEIS, or the fetched one. `auto` takes it if there is one, else `synthetic`."""
    if label not in ("auto", "oeis", "synthetic"):
        raise unknown_name("corpus", label, ["auto", "oeis", "synthetic"])
    if label == "synthetic":
        return _synthetic_corpus()
    place = setting(OEIS_VARIABLE) or fetched_oeis_dir()
    stripped = stripped_in(place)
    if stripped is None:
        # A setting that points at nothing is a mistake, and no reason to train on other data.
        if setting(OEIS_VARIABLE):
            raise UserError(f"{OEIS_VARIABLE} points at {place}, which holds neither stripped.gz nor stripped")
        if label == "oeis":
            raise UserError(f"no copy of the OEIS was found; run `arith oeis fetch`, or point {OEIS_VARIABLE} at yours")
        return _synthetic_corpus()
    keywords = find_file(stripped.parent, "keywords.tsv.gz", "keywords.tsv", "oeisdata/seq", "seq")
    stamps = tuple(_stamp(path) for path in (stripped, keywords) if path)
    return _oeis_corpus(stripped, keywords, stamps)


def _stamp(path: Path) -> tuple[int, int]:
    """git replaces a file to change it, so in a clone the times of the folders show any change."""
    folders = [folder for folder in path.iterdir() if folder.is_dir()] if path.is_dir() else []
    return max(one.stat().st_mtime_ns for one in (path, *folders)), path.stat().st_size


def the_corpus(label: str, fingerprint: str, test_part: Part) -> Corpus:
    """The corpus that a config names, if it is the one at hand and large enough."""
    corpus = load_corpus(label)
    if corpus.fingerprint != fingerprint:
        raise UserError(
            f"this config is for the {label} corpus {fingerprint}, but the copy at hand is "
            f"{corpus.fingerprint}; leave out the fingerprint to train on that one"
        )
    for part in ("train", "validation", test_part):
        if not corpus.parts[part]:
            raise UserError(f"the corpus is too small: after the filter, its {part} part is empty")
    return corpus


def sample(table: TermTable, rng: np.random.Generator, size: int | None) -> list[list[int]]:
    names = list(table)
    return [table[names[index]] for index in rng.permutation(len(names))[:size]]


def stripped_in(place: Path) -> Path | None:
    return place if place.is_file() else find_file(place, "stripped.gz", "stripped")


def find_file(folder: Path, *names: str) -> Path | None:
    return next((folder / name for name in names if (folder / name).exists()), None)


@lru_cache(maxsize=1)
def _oeis_corpus(stripped: Path, keywords: Path | None, stamps: object) -> Corpus:
    def build() -> list[Any]:
        corpus = build_corpus("oeis", read_stripped(stripped), read_keywords(keywords) if keywords else {})
        words = {name: ",".join(sorted(words)) for name, words in corpus.keywords.items()}
        return [corpus.fingerprint, {part: table.text for part, table in corpus.parts.items()}, words]

    fingerprint, parts, words = cached(stripped, stamps, build)
    return Corpus("oeis", fingerprint, {part: TermTable(text) for part, text in parts.items()}, keyword_sets(words))


@cache
def _synthetic_corpus() -> Corpus:
    text = {name: "".join(f"{term}," for term in terms) for name, terms in synthetic_sequences().items()}
    return build_corpus("synthetic", TermTable(text), {})
