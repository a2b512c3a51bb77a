"""What several test files need, and is no fixture."""

import time
from pathlib import Path
from typing import ClassVar

import torch

from arith_core.batch.presets import PRESETS, preset_class
from arith_core.coupling import Example, TextConfig

ROOT = Path(__file__).resolve().parents[1]
STUDIES = {name: preset_class(name) for name in PRESETS}


class Reversal(TextConfig):
    """A user's task. Its stored fixture depends on every line of it."""

    study: ClassVar = "reversal"
    letters: str = "abc"

    def example(self, rng, size, training):
        word = "".join(self.letters[index] for index in rng.integers(len(self.letters), size=size))
        return Example(f"{word}?", word[::-1], [*range(size + 1, 0, -1), *range(2, size + 2)])


def same_weights(first, second, config):
    one, other = first.load_model(config).state_dict(), second.load_model(config).state_dict()
    return all(torch.equal(one[name], other[name]) for name in one)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
