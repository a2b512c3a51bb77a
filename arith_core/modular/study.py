"""The paper's study of sums and other functions mod q: its scales, and the task that its settings call for."""

from typing import Any, ClassVar, Self

from arith_core.modular.curriculum import CurriculumTask
from arith_core.modular.merged import MergedTask
from arith_core.modular.scales import FULL, FULL_BUDGETS, HEADLINE, LAPTOP, PAPER, SMOKE, TINY
from arith_core.modular.settings import ModularSettings
from arith_core.modular.task import ModularTask

_SMALL = TINY | {"n_layers": 4, "n_heads": 2, "lr": 1e-2}
_AUTHORS_CHOICES = {"stage_counts": "inv_sqrt"}


class PublishedConfig(ModularSettings):
    study: ClassVar = "modular"
    scales: ClassVar = {
        "smoke": SMOKE,
        "quick": LAPTOP | {"n_layers": 3, "steps": 2000},
        "laptop": LAPTOP,
        "full": FULL | FULL_BUDGETS[16] | _AUTHORS_CHOICES,
        "headline": HEADLINE | _AUTHORS_CHOICES,
        "paper": PAPER | _AUTHORS_CHOICES | {"train_size": 10_000_000, "pool_token_output": False},
    }

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """At full scale, the budget is the one for `n_terms`."""
        n_terms = settings.get("n_terms")
        if scale == "full" and isinstance(n_terms, int):
            fitting = next((largest for largest in FULL_BUDGETS if n_terms <= largest), max(FULL_BUDGETS))
            settings = FULL | FULL_BUDGETS[fitting] | settings
        return super().at(scale, **settings)

    @classmethod
    def small(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """As `at`, but for wide grids: at quick and laptop scale, a network and budget of a tenth of the cost."""
        smaller = _SMALL if scale in ("quick", "laptop") else {}
        return cls.at(scale, **smaller | settings)

    def task(self) -> ModularTask:
        if self.curriculum:
            return CurriculumTask(self)
        return MergedTask(self) if self.micro_batches > 1 else ModularTask(self)
