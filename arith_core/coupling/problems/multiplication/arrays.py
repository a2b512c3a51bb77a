"""Training multiplications as arrays. `templates` explains the trick."""

from functools import cache

import numpy as np

from arith_core.coupling.problems.multiplication.scratchpad import lay_out, lay_out_answer
from arith_core.coupling.problems.templates import (
    ArrayTask,
    Drawn,
    Templates,
    placeholders,
    propagate_carries,
    random_digits,
)
from arith_core.coupling.settings import ScratchpadSettings


@cache
def _templates(most_digits: int, scratchpad: bool) -> Templates:
    """One for each length of B and of A. The slots are [place, number], flattened."""
    # The numbers are B, A, the partial products, and their running sums.
    first_partial, first_sum, n_numbers = 2, 2 + most_digits, 2 + 2 * most_digits

    def lowest_first(index: int, width: int) -> str:
        return placeholders(place * n_numbers + index for place in range(width))

    examples = []
    for length_b in range(1, most_digits + 1):
        for length_a in range(1, most_digits + 1):
            b, a = lowest_first(0, length_b)[::-1], lowest_first(1, length_a)[::-1]
            partials = [lowest_first(first_partial + row, length_a + 1) for row in range(length_b)]
            sums = [lowest_first(first_sum + row, length_a + length_b) for row in range(length_b)]
            examples.append(lay_out(a, b, partials, sums) if scratchpad else lay_out_answer(a, b, sums[-1]))
    return Templates(examples)


class ProductArrayTask(ArrayTask):
    replayable = True

    def __init__(self, config: ScratchpadSettings) -> None:
        super().__init__(config)
        self.most_digits = max(config.box)
        self.templates = _templates(self.most_digits, config.scratchpad)

    def draw(self, rng: np.random.Generator) -> Drawn:
        """As `Multiplication.draw_within`."""
        most, size = self.most_digits, self.config.batch_size
        lengths = rng.integers(1, most + 1, (2, size), dtype=np.int16)
        factors = random_digits(rng, lengths, 2 * most)  # [place, B or A, problem]
        b, a = factors[:most, 0], factors[:, 1]

        partials = a[:, None] * b  # [place, row, problem]
        propagate_carries(partials)
        sums = np.zeros_like(partials)
        for row in range(most):
            shifted = partials[: 2 * most - row, row, None]
            sums[row:, row:] += shifted  # into this row's running sum, and every later one
        propagate_carries(sums)

        length_b, length_a = lengths.astype(np.int64)
        shapes = (length_b - 1) * most + length_a - 1
        return Drawn(shapes, np.concatenate([factors, partials, sums], axis=1).reshape(-1, size))
