"""The public `ModularConfig`: the paper's study, growth, splits, and exact answers in the last evaluation."""

import math
from typing import ClassVar, Self

from pydantic import Field, model_validator
from torch import nn

from arith_core.modular.exact.logarithms import has_logarithms
from arith_core.modular.exact.vernier import VOTES, Vernier
from arith_core.modular.functions import sum_mod
from arith_core.modular.samplers import Residues
from arith_core.modular.scales import FULL, FULL_BUDGETS
from arith_core.modular.scoring import tau_accuracy
from arith_core.modular.split.study import SplitConfig
from arith_core.modular.task import ModularTask
from arith_core.training.streams import held_out_stream

# The paper's longest sum at its largest modulus, with our extensions.
_FULL_EXTENDED = FULL | FULL_BUDGETS[128] | {"n_terms": 128, "q": 974269, "micro_batches": 3}
_FULL_EXTENDED |= {"grow_from": 4, "vernier": True, "vernier_base": 4}


class ModularConfig(SplitConfig):
    """The settings of a sum, or of another function, mod q. docs/settings.md explains each."""

    scales: ClassVar = {**SplitConfig.scales, "full_extended": _FULL_EXTENDED}

    vernier: bool = False  # the final evaluation also decodes exact sums and, where q allows, products
    vernier_base: int = Field(default=8, ge=2, le=1000)  # a smaller one takes more passes, and forgives larger errors

    @model_validator(mode="after")
    def _vernier_fits(self) -> Self:
        if self.vernier and (self.function, self.embedding, self.output) != ("sum", "angular", "angular"):
            raise ValueError("vernier decoding needs function=sum, with an angular embedding and output")
        return self

    def task(self) -> ModularTask:
        task = super().task()
        if self.vernier:
            task.further_metrics = self._exact_answers
        return task

    def _exact_answers(self, task: ModularTask, model: nn.Module, terms: Residues) -> dict[str, float]:
        """On the sums of `terms`, without and with votes; and where q allows, on as many products."""
        q = self.q

        def sums(votes: int) -> float:
            answers = Vernier(model, self.n_terms, self.vernier_base, votes).sums(terms, q)
            return tau_accuracy(answers, sum_mod(terms, q), q, 0)

        def products() -> float:
            # No zero factors, which would be answered without the network.
            factors = held_out_stream("test", task.test_seed).integers(1, q, size=terms.shape).tolist()
            answers = Vernier(model, self.n_terms, self.vernier_base).products(factors, q)
            return tau_accuracy(answers, [math.prod(row) % q for row in factors], q, 0)

        measures = {"vernier_sum": lambda: sums(votes=0), "voted_sum": lambda: sums(VOTES)}
        if has_logarithms(q):
            measures["vernier_product"] = products
        accuracies = task.scorecard.each("exact answers", list(measures.values()), lambda measure: measure())
        return dict(zip(measures, accuracies, strict=True))
