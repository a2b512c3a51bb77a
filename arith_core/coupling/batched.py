"""Training batches of additions, drawn and written as arrays, so that one core can feed a GPU.

Their integers are narrow, which is less to write and to send; the loss widens them on the device.
"""

from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray

from arith_core.coupling.addition import Layout, lay_out, padded_width
from arith_core.coupling.problem import Size
from arith_core.coupling.tokens import BOS, EOS, IGNORED, TokenBatch, tokenize
from arith_core.training.task import group_by_length

Ints = NDArray[np.int64]
_SIGNS = "0+=>" + BOS + EOS  # the 0 pads
_SIGN_TOKENS = tokenize(_SIGNS)
_FIRST_SLOT = 0x1000  # a template is laid out as text, with a character from here on for each digit


class AdditionWriter:
    """A template for each count and width says where every token comes from: a sign, an operand's digit, or a sum's."""

    def __init__(self, box: Size, layout: Layout) -> None:
        self.most, self.digits = box
        self.width = padded_width(self.most, self.digits)
        # One shape for each count and longest operand.
        shapes = [
            (count, padded_width(count, n)) for count in range(2, self.most + 1) for n in range(1, self.digits + 1)
        ]
        examples = [
            lay_out(self._slots(0, count, width), self._slots(self.most, count + 1, width), layout)
            for count, width in shapes
        ]
        self.lengths = np.array([1 + len(example.text) for example in examples])
        self.sources = np.zeros((len(shapes), self.lengths.max() + 1), dtype=np.int16)
        ids = np.zeros((len(shapes), self.lengths.max(), 2), dtype=np.int16)
        self.scored = np.zeros((len(shapes), self.lengths.max()), dtype=bool)
        for row, (example, end) in enumerate(zip(examples, self.lengths, strict=True)):
            whole = BOS + example.text + EOS
            self.sources[row, : end + 1] = [_SIGNS.index(c) if c in _SIGNS else ord(c) - _FIRST_SLOT for c in whole]
            ids[row, 1:end], self.scored[row, len(example.query) : end] = example.ids.T, True
        self.highest, self.n_targets = ids.max(axis=1), self.scored.sum(axis=1)
        self.id_pairs = ids.view(np.int32)[..., 0]  # both levels in a word, so that one addition moves both

    def _slots(self, first: int, count: int, width: int) -> list[str]:
        start = _FIRST_SLOT + len(_SIGNS)
        numbers = range(first, first + count)
        return [
            "".join(chr(start + place * (2 * self.most + 1) + i) for place in reversed(range(width))) for i in numbers
        ]

    def _draw(self, rng: np.random.Generator, size: int, chunks: int) -> tuple[Ints, NDArray[np.int16]]:
        """As `Addition.draw_within`: each problem's shape, and the digits [place, operand, problem], lowest first."""
        counts, lengths = rng.integers(2, self.most + 1, size), rng.integers(1, self.digits + 1, (self.most, size))
        lengths = np.where((rng.random(size) < 0.5) & (chunks == 2), lengths[0], lengths)
        lengths = (lengths * (np.arange(self.most)[:, None] < counts)).astype(np.int16)
        places = np.arange(self.width, dtype=np.int16)[:, None, None]
        digits = rng.integers(10, size=(self.width, self.most, size), dtype=np.int16) * (places < lengths - 1)
        leading = np.where(lengths > 1, rng.integers(1, 10, lengths.shape), rng.integers(10, size=lengths.shape))
        digits += leading.astype(np.int16) * (places == lengths - 1)
        return (counts - 2) * self.digits + lengths.max(axis=0) - 1, digits

    def batches(
        self, rng: np.random.Generator, size: int, chunks: int, largest_ids: tuple[int, ...], n_groups: int
    ) -> list[TokenBatch]:
        shapes, digits = self._draw(rng, size, chunks)
        numbers = np.concatenate([digits, np.zeros_like(digits[:, :1]), digits], axis=1)
        sums = numbers[:, self.most :]
        for operand in range(self.most):
            sums[:, operand + 1] += sums[:, operand]
        for place in range(self.width - 1):
            carry = sums[place] // 10
            sums[place] -= 10 * carry
            sums[place + 1] += carry
        pool = np.empty((size, len(_SIGNS) + numbers[..., 0].size), dtype=np.int8)
        pool[:, : len(_SIGNS)], pool[:, len(_SIGNS) :] = _SIGN_TOKENS, numbers.reshape(-1, size).T
        offsets = rng.integers(np.array(largest_ids) - self.highest[shapes] + 1).astype(np.int16).view(np.int32)
        share, batches = torch.tensor(1 / int(self.n_targets[shapes].sum())), []
        for group in map(np.array, group_by_length(self.lengths[shapes].tolist(), n_groups)):
            own, end = shapes[group], self.lengths[shapes[group[-1]]]
            whole = pool.take(self.sources[own, : end + 1] + (pool.shape[1] * group).astype(np.int32)[:, None])
            pairs = self.id_pairs[own, :end]
            pairs += offsets[group]
            pairs[:, 0] = 0  # BOS; the padding's IDs do not matter
            targets = np.where(self.scored[own, :end], whole[:, 1:], IGNORED)
            parts = whole[:, :-1].copy(), pairs[..., None].view(np.int16), targets
            tokens, ids, wanted = map(torch.from_numpy, parts)
            batches.append(TokenBatch(tokens, ids, wanted, share))
        return batches


addition_writer = cache(AdditionWriter)
