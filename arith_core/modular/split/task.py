"""Training on a fixed share of all problems, and testing on the others."""

import itertools
from typing import Literal

import numpy as np

from arith_core.errors import UserError
from arith_core.modular.functions import is_defined
from arith_core.modular.samplers import Residues, count_distribution
from arith_core.modular.settings import ModularSettings
from arith_core.modular.task import ModularTask
from arith_core.training import random_stream

_VALIDATION_SHARE = 0.2  # of the held-out problems


def split_problems(config: ModularSettings, train_fraction: float) -> dict[str, Residues]:
    """Each part as [problems, terms]. Every seed gets the same split."""
    problems = np.array(list(itertools.product(range(config.q), repeat=config.n_inputs)))
    problems = problems[is_defined(config, problems)]
    # Without positions, a + b and b + a are one input. They must fall into the same part.
    as_seen = np.sort(problems, axis=1) if config.is_symmetric else problems
    _, input_numbers = np.unique(as_seen, axis=0, return_inverse=True)
    n_inputs = input_numbers.max() + 1
    ranks = random_stream("split").permutation(n_inputs)[input_numbers.ravel()]  # [problems]

    n_train = round(train_fraction * n_inputs)
    n_before_test = n_train + round(_VALIDATION_SHARE * (n_inputs - n_train))
    if not 0 < n_train < n_before_test < n_inputs:
        raise UserError(f"train_fraction={train_fraction} of {n_inputs} different problems leaves a part empty")
    shuffled = np.argsort(ranks, kind="stable")
    borders = np.searchsorted(ranks[shuffled], [n_train, n_before_test])
    return dict(zip(("train", "validation", "test"), np.split(problems[shuffled], borders), strict=True))


class SplitTask(ModularTask):
    replayable = True

    def __init__(self, config: ModularSettings, train_fraction: float) -> None:
        super().__init__(config)
        self.parts = split_problems(config, train_fraction)
        self.chances = self._chances(self.parts["train"])

    def _chances(self, problems: Residues) -> np.ndarray:
        """The sampler, kept to the training set: it still draws problems with fillers more often."""
        config = self.config
        assert not callable(config.sampler)
        counts = (problems != config.filler).sum(axis=1)
        wanted = count_distribution(config.sampler, config.n_inputs, config.q)[counts]
        uniform = count_distribution("default", config.n_inputs, config.q)[counts]
        weights = wanted / uniform
        return np.asarray(weights / weights.sum())

    def training_terms(self, step: int) -> Residues:
        rows = self.training_stream(step).choice(len(self.chances), self.config.batch_size, p=self.chances)
        return self.parts["train"][rows]

    def trained_terms(self, size: int) -> Residues:
        return self.parts["train"][:size]

    def held_out_terms(self, part: Literal["validation", "test"], size: int) -> Residues:
        if self.test_seed is not None:
            raise UserError("a split has no fresh problems for a test seed: all that were held out are tested")
        return self.parts[part][:size]
