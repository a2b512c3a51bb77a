"""The scales of relative coupling, and the task that its settings call for."""

from typing import Any, ClassVar, Self

from arith_core.coupling.relative.settings import RelativeSettings
from arith_core.coupling.relative.task import DenseTask, WindowTask

_LAPTOP: dict[str, Any] = {
    "n_layers": 1,
    "n_heads": 4,
    "d_model": 32,
    "d_head": 4,
    "d_mlp": 64,
    "steps": 3000,
    "batch_size": 16,
    "optimizer": "muon",
    "lr": 1e-2,
    "beta2": 0.95,
    "cooldown": 0.6,
    "n_checks": 10,
    "max_size": 8,
    "test_sum": 100,
    "test_product": 40,
}
_SCALES = {
    "smoke": _LAPTOP
    | {"steps": 200, "n_checks": 4, "max_size": 3, "test_sum": 6, "test_product": 6, "cell_size": 10, "test_size": 20},
    "quick": _LAPTOP | {"steps": 1500, "test_sum": 30, "test_product": 20, "test_size": 100},
    "laptop": _LAPTOP,
    # The paper has no such model. This is the paper's box, width and budget in one layer.
    "paper": _LAPTOP
    | {"n_heads": 8, "d_model": 1024, "d_head": 96, "d_mlp": 2048, "steps": 50_000, "batch_size": 400, "lr": 1e-3}
    | {"max_size": 10, "n_checks": 100},
}
# A product's table has far more entries than a sum's.
_FOR_PRODUCTS: dict[str, Any] = {"n_heads": 8, "d_model": 64, "d_head": 8, "d_mlp": 192, "batch_size": 24, "lr": 6e-3}


class RelativeConfig(RelativeSettings):
    """The settings of relative coupling. docs/settings.md explains each."""

    study: ClassVar = "relative"
    scales: ClassVar = _SCALES

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """At quick and laptop scale, an `operation` with products gets a larger network and more steps."""
        if scale in ("quick", "laptop") and settings.get("operation") in ("product", "both"):
            settings = _FOR_PRODUCTS | {"steps": 4000 if scale == "laptop" else 2000} | settings
        return super().at(scale, **settings)

    def task(self) -> WindowTask | DenseTask:
        return WindowTask(self) if self.positions.endswith("window") else DenseTask(self)
