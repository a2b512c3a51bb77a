"""The string tasks. Symbols are 0..q−1, and markers are negative."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Problem = Literal["copy", "recall", "parity", "selective_copy", "multi_hop", "polynomial_sum", "polynomial_pair"]
Tokens = NDArray[np.int64]
SEP, EQUALS, JUNK, EOS = -1, -2, -3, -4
MARKERS = {SEP: "<SEP>", EQUALS: "=", JUNK: "<JUNK>", EOS: "<EOS>"}


class Example(NamedTuple):
    prompt: Tokens  # ends with EQUALS, or with EQUALS and the key that is asked for
    answer: Tokens  # ends with EOS


@dataclass(frozen=True)
class Writer:
    """Each problem is a method, which draws one example of a given length."""

    q: int
    kept: int
    degree: int

    def write(self, problem: Problem, rng: Generator, length: int) -> Example:
        example: Example = getattr(self, problem)(rng, length)
        return example

    def copy(self, rng: Generator, length: int) -> Example:
        symbols = rng.integers(self.q, size=length)
        return _question(symbols, answer=symbols)

    def parity(self, rng: Generator, length: int) -> Example:
        bits = rng.integers(2, size=length)
        return _question(bits, answer=bits.sum(keepdims=True) % 2)

    def selective_copy(self, rng: Generator, length: int) -> Example:
        kept = rng.integers(self.q, size=min(self.kept, length))
        places = np.sort(rng.permutation(length)[: len(kept)])
        prompt = np.full(length, JUNK)
        prompt[places] = kept
        return _question(prompt, answer=kept)

    def recall(self, rng: Generator, length: int) -> Example:
        half = self.q // 2
        keys = rng.choice(half, length, replace=False)
        values = rng.integers(half, self.q, size=length)
        asked = int(rng.integers(length))
        return _look_up(keys, values, keys[asked], answer=values[asked])

    def multi_hop(self, rng: Generator, length: int) -> Example:
        keys = rng.choice(self.q, length, replace=False)
        images = rng.permutation(length)  # σ takes key i to key images[i]
        asked = int(rng.integers(length))
        return _look_up(keys, keys[images], keys[asked], answer=keys[images[images[asked]]])

    def polynomial_sum(self, rng: Generator, length: int) -> Example:
        return self._polynomials(rng, count=length, n_coefficients=self.degree + 1)

    def polynomial_pair(self, rng: Generator, length: int) -> Example:
        return self._polynomials(rng, count=2, n_coefficients=length)

    def _polynomials(self, rng: Generator, count: int, n_coefficients: int) -> Example:
        rows = rng.integers(self.q, size=(count, n_coefficients))
        separated = np.column_stack([rows, np.full(count, SEP)]).ravel()[:-1]
        return _question(separated, answer=rows.sum(axis=0) % self.q)


def _question(given: Tokens, answer: Tokens) -> Example:
    return Example(np.append(given, EQUALS), np.append(answer, EOS))


def _look_up(keys: Tokens, values: Tokens, asked: int, answer: int) -> Example:
    pairs = np.column_stack([keys, values]).ravel()
    return Example(np.append(pairs, [EQUALS, asked]), np.array([answer, EOS]))


def as_text(tokens: Tokens) -> str:
    return " ".join(MARKERS.get(token, str(token)) for token in tokens.tolist())
