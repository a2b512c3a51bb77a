"""A speed trick: whole batches written as arrays, so that one core can feed a GPU.

Problems of one shape differ only in their digits. So each shape is written once, the plain way, with a placeholder
for every digit. That template says where each token of such a problem comes from, and what its IDs are.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from arith_core.coupling.task import ScratchpadTask
from arith_core.coupling.tokens import BOS, EOS, IGNORED, Example, TokenBatch, tokenize
from arith_core.training.batches import Cut, group_by_length

Ints = NDArray[np.int64]
Digits = NDArray[np.int16]  # narrow integers are less to write and to send; the loss widens them on the device
LARGEST_BOX = 40  # past it there are too many templates to be worth making
_SIGNS = "0+*=>" + BOS + EOS  # the 0 pads
_FIRST_PLACEHOLDER = 0x10000  # a range of characters that no problem uses
_SPARE_LENGTH = 32  # for a cut that pads


def placeholders(slots: Iterable[int]) -> str:
    """A number whose digits are to be taken from these slots of `Drawn.digits`."""
    return "".join(chr(_FIRST_PLACEHOLDER + slot) for slot in slots)


def _source(character: str) -> int:
    return _SIGNS.index(character) if character in _SIGNS else len(_SIGNS) + ord(character) - _FIRST_PLACEHOLDER


def propagate_carries(columns: Digits) -> None:
    """In place, for column sums [place, ...] with the lowest place first."""
    for place in range(len(columns) - 1):
        carry = columns[place] // 10
        columns[place] -= 10 * carry
        columns[place + 1] += carry


def random_digits(rng: np.random.Generator, lengths: NDArray[np.integer], width: int) -> Digits:
    """[place, ...], lowest first: numbers of exactly these lengths [...], as `random_operands` draws them."""
    places = np.arange(width, dtype=np.int16).reshape(-1, *[1] * lengths.ndim)
    digits = rng.integers(10, size=(width, *lengths.shape), dtype=np.int16) * (places < lengths - 1)
    not_zero, any_digit = rng.integers(1, 10, lengths.shape), rng.integers(10, size=lengths.shape)
    leading = np.where(lengths > 1, not_zero, any_digit).astype(np.int16)
    digits += leading * (places == lengths - 1)
    return digits


class Drawn(NamedTuple):
    shapes: Ints  # [problems]: the number of each one's template
    digits: Digits  # [slots, problems]


class Templates:
    def __init__(self, examples: Sequence[Example]) -> None:
        self.lengths = np.array([1 + len(example.text) for example in examples])  # with BOS
        n_shapes, n_levels, room = len(examples), len(examples[0].ids), self.lengths.max() + _SPARE_LENGTH
        self.sources = np.zeros((n_shapes, room + 1), dtype=np.int32)  # into the signs, followed by the digits
        self.ids = np.zeros((n_shapes, n_levels, room), dtype=np.int16)
        self.scored = np.zeros((n_shapes, room), dtype=bool)
        for shape, (example, end) in enumerate(zip(examples, self.lengths, strict=True)):
            self.sources[shape, : end + 1] = [_source(character) for character in BOS + example.text + EOS]
            self.ids[shape, :, 1:end] = example.ids
            self.scored[shape, len(example.query) : end] = True
        self.highest_ids = self.ids.max(axis=2)  # [shapes, levels]
        self.n_targets = self.scored.sum(axis=1)

    def batches(self, drawn: Drawn, offsets: Ints, cut: Cut) -> list[TokenBatch]:
        """`offsets` [problems, levels] move the IDs."""
        pool = np.empty((len(drawn.shapes), len(_SIGNS) + len(drawn.digits)), dtype=np.int8)  # [problems, sources]
        pool[:, : len(_SIGNS)] = tokenize(_SIGNS)
        pool[:, len(_SIGNS) :] = drawn.digits.T
        share = torch.tensor(1 / int(self.n_targets[drawn.shapes].sum()))

        batches = []
        for group in map(np.array, group_by_length(self.lengths[drawn.shapes].tolist(), cut.groups)):
            shapes = drawn.shapes[group]
            end = cut.padded(int(self.lengths[shapes].max()))
            row_starts = pool.shape[1] * group[:, None]
            whole = pool.take(self.sources[shapes, : end + 1] + row_starts)  # [batch, seq + 1], from BOS to EOS
            targets = np.where(self.scored[shapes, :end], whole[:, 1:], IGNORED)
            ids = self.ids[shapes, :, :end]  # [batch, levels, seq]
            ids += offsets[group, :, None].astype(np.int16) * (ids > 0)
            tokens = torch.from_numpy(whole[:, :-1].copy())
            batches.append(TokenBatch(tokens, torch.from_numpy(ids).mT, torch.from_numpy(targets), share))
        return batches


class ArrayTask(ScratchpadTask):
    """The same distribution of problems as `ScratchpadTask`'s, from other random numbers."""

    templates: Templates

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> Drawn: ...

    def batches(self, step: int) -> list[TokenBatch]:
        problem_rng, offset_rng = self.training_streams(step)
        drawn = self.draw(problem_rng)
        room = np.array(self.largest_ids) - self.templates.highest_ids[drawn.shapes]  # [problems, levels]
        offsets = offset_rng.integers(room + 1)
        longest = int(self.templates.lengths[drawn.shapes].max())
        return self.templates.batches(drawn, offsets, self.cut(longest))
