"""Training additions as arrays. `templates` explains the trick."""

from functools import cache

import numpy as np

from arith_core.coupling.problem import Size
from arith_core.coupling.problems.addition.scratchpad import Addition, lay_out, padded_width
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
def _templates(addition: Addition, box: Size) -> Templates:
    """One for each count of operands and length of the longest. The slots are [place, number], flattened."""
    most_operands, most_digits = box
    n_numbers = 2 * most_operands + 1  # the operands, and then the running sums from zero

    def number(index: int, width: int) -> str:
        return placeholders(place * n_numbers + index for place in reversed(range(width)))

    examples = []
    for count in range(2, most_operands + 1):
        for n_digits in range(1, most_digits + 1):
            width = padded_width(count, n_digits)
            operands = [number(index, width) for index in range(count)]
            sums = [number(most_operands + index, width) for index in range(count + 1)]
            examples.append(lay_out(operands, sums, addition.layout, addition.scratchpad))
    return Templates(examples)


class AdditionArrayTask(ArrayTask):
    problem: Addition
    replayable = True

    def __init__(self, config: ScratchpadSettings, score_answers: bool = False) -> None:
        super().__init__(config, score_answers)
        self.templates = _templates(self.problem, config.box)

    def draw(self, rng: np.random.Generator) -> Drawn:
        """As `Addition.draw_within`."""
        (most_operands, most_digits), size = self.config.box, self.config.batch_size
        counts = rng.integers(2, most_operands + 1, size)
        lengths = rng.integers(1, most_digits + 1, (most_operands, size))  # [operand, problem]
        second_chunk = (rng.random(size) < 0.5) & (self.problem.chunks == 2)
        lengths = np.where(second_chunk, lengths[0], lengths)
        is_used = np.arange(most_operands)[:, None] < counts
        lengths = (lengths * is_used).astype(np.int16)

        operands = random_digits(rng, lengths, padded_width(most_operands, most_digits))  # [place, operand, problem]
        numbers = np.concatenate([operands, np.zeros_like(operands[:, :1]), operands], axis=1)
        sums = numbers[:, most_operands:]  # a view
        for operand in range(most_operands):
            sums[:, operand + 1] += sums[:, operand]
        propagate_carries(sums)

        shapes = (counts - 2) * most_digits + lengths.max(axis=0) - 1
        return Drawn(shapes, numbers.reshape(-1, size))
