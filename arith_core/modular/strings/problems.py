"""The string tasks. Symbols are 0..q−1, and markers are negative."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from arith_core.modular.strings.config import StringsConfig

Problem = Literal["copy", "recall", "parity", "selective_copy", "multi_hop", "polynomial_sum", "polynomial_pair"]
Tokens = NDArray[np.int64]
SEP, EQUALS, JUNK, EOS = -1, -2, -3, -4
MARKERS = {SEP: "<SEP>", EQUALS: "=", JUNK: "<JUNK>", EOS: "<EOS>"}


class Example(NamedTuple):
    prompt: Tokens  # ends with EQUALS, or with EQUALS and the key that is asked for
    answer: Tokens  # ends with EOS


def _copy(rng: np.random.Generator, config: "StringsConfig", length: int) -> tuple[Tokens, Tokens]:
    symbols = rng.integers(config.q, size=length)
    return symbols, symbols


def _parity(rng: np.random.Generator, config: "StringsConfig", length: int) -> tuple[Tokens, Tokens]:
    bits = rng.integers(2, size=length)
    return bits, bits.sum(keepdims=True) % 2


def _selective_copy(rng: np.random.Generator, config: "StringsConfig", length: int) -> tuple[Tokens, Tokens]:
    kept = rng.integers(config.q, size=min(config.kept, length))
    prompt = np.full(length, JUNK)
    prompt[np.sort(rng.permutation(length)[: len(kept)])] = kept
    return prompt, kept


def _ask(keys: Tokens, values: Tokens, query: int) -> Tokens:
    return np.append(np.column_stack([keys, values]), [EQUALS, keys[query]])


def _recall(rng: np.random.Generator, config: "StringsConfig", length: int) -> tuple[Tokens, Tokens]:
    half = config.q // 2
    keys, values = rng.choice(half, length, replace=False), rng.integers(half, config.q, size=length)
    query = int(rng.integers(length))
    return _ask(keys, values, query), values[[query]]


def _multi_hop(rng: np.random.Generator, config: "StringsConfig", length: int) -> tuple[Tokens, Tokens]:
    keys, images = rng.choice(config.q, length, replace=False), rng.permutation(length)
    query = int(rng.integers(length))
    return _ask(keys, keys[images], query), keys[images[images[[query]]]]


def _polynomials(rng: np.random.Generator, count: int, n_coefficients: int, q: int) -> tuple[Tokens, Tokens]:
    rows = rng.integers(q, size=(count, n_coefficients))
    return np.column_stack([rows, np.full(count, SEP)]).ravel()[:-1], rows.sum(axis=0) % q


_WRITERS: dict[Problem, Callable[[np.random.Generator, "StringsConfig", int], tuple[Tokens, Tokens]]] = {
    "copy": _copy,
    "recall": _recall,
    "parity": _parity,
    "selective_copy": _selective_copy,
    "multi_hop": _multi_hop,
    "polynomial_sum": lambda rng, config, length: _polynomials(rng, length, config.degree + 1, config.q),
    "polynomial_pair": lambda rng, config, length: _polynomials(rng, 2, length, config.q),
}


def write_example(rng: np.random.Generator, config: "StringsConfig", length: int) -> Example:
    prompt, answer = _WRITERS[config.problem](rng, config, length)
    asks = config.problem in ("recall", "multi_hop")
    return Example(prompt if asks else np.append(prompt, EQUALS), np.append(answer, EOS))


def as_text(tokens: Tokens) -> str:
    return " ".join(MARKERS.get(token, str(token)) for token in tokens.tolist())
