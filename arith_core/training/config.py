"""Frozen, validated settings, and the hash under which their run is stored."""

import hashlib
import itertools
import json
from collections.abc import Container, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError, model_validator
from torch import nn

from arith_core._settings import explain
from arith_core.errors import UserError, unknown_name
from arith_core.nn import Architecture
from arith_core.training.task import Task


class Config(BaseModel):
    """Everything that decides a run's result. A study subclasses it and names its scales.

    The hash leaves out fields at their defaults, so that a new field keeps old hashes.
    In return a default may never change: tune the scales instead.
    """

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False)

    study: ClassVar[str]
    scales: ClassVar[Mapping[str, Mapping[str, Any]]]

    seed: int = Field(default=0, ge=0, lt=2**32)

    n_layers: PositiveInt
    n_heads: PositiveInt
    d_model: PositiveInt
    d_head: PositiveInt | None = None  # None: d_model / n_heads
    d_mlp: PositiveInt
    dropout: float = Field(default=0.0, ge=0, lt=1)

    steps: PositiveInt
    batch_size: PositiveInt
    optimizer: Literal["adamw", "muon"]
    lr: PositiveFloat
    beta2: float = Field(default=0.98, ge=0, lt=1)
    weight_decay: float = Field(default=0.0, ge=0)
    clip: PositiveFloat | None = 1.0
    schedule: Literal["trapezoid", "cosine", "one_cycle"] = "trapezoid"
    warmup: float = Field(default=0.02, ge=0, le=1)  # share of the steps
    cooldown: float = Field(default=0.4, ge=0, le=1)  # share of the steps; trapezoid only
    precision: Literal["fp32", "bf16"] = "fp32"  # of the transformer's blocks, in training
    n_checks: PositiveInt = 20  # points on the learning curve

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            raise explain(error, type(self).model_fields, f"{self.study} setting") from None

    @model_validator(mode="after")
    def _heads_fit(self) -> Self:
        if self.d_head is None and self.d_model % self.n_heads:
            raise ValueError(
                f"d_model={self.d_model} is no multiple of n_heads={self.n_heads}; change one, or set d_head"
            )
        return self

    def _check_rotary(self, levels: int = 1) -> None:
        """For a study's validator: RoPE turns pairs of dimensions, at least one pair for each level of IDs."""
        d_head = self.architecture().d_head
        if d_head % (2 * levels):
            wanted = "an even d_head" if levels == 1 else f"a d_head that is a multiple of {2 * levels}"
            raise ValueError(f"RoPE needs {wanted}, not {d_head}")

    @classmethod
    def at(cls, scale: str = "laptop", /, **settings: Any) -> Self:
        """The study's settings at one of its `scales`, with some replaced."""
        if scale not in cls.scales:
            raise unknown_name("scale", scale, cls.scales)
        return cls(**{**cls.scales[scale], **settings})

    @classmethod
    def grid(cls, scale: str, settings: Mapping[str, Any], /, **axes: Sequence[Any]) -> list[Self]:
        """One config for each combination of the values in `axes`, such as `seed=[0, 1, 2]`."""
        return [cls.at(scale, **settings, **point) for point in _combinations(axes, settings)]

    def vary(self, **axes: Sequence[Any]) -> list[Self]:
        """As `grid`, but starting from this config."""
        return [self.replace(**point) for point in _combinations(axes)]

    def replace(self, **settings: Any) -> Self:
        return type(self)(**{**self.model_dump(), **settings})

    @property
    def key(self) -> str:
        canonical = json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True)
        return f"{self.study}-{hashlib.sha256(canonical.encode()).hexdigest()[:12]}"

    def architecture(self, **choices: Any) -> Architecture:
        """The transformer of this size, with the study's `choices` of norm, activation and so on."""
        return Architecture(
            n_layers=self.n_layers,
            n_heads=self.n_heads,
            d_model=self.d_model,
            d_head=self.d_head or self.d_model // self.n_heads,
            d_mlp=self.d_mlp,
            dropout=self.dropout,
            bf16=self.precision == "bf16",
            **choices,
        )

    def task(self) -> Task[Any, Any]:
        raise NotImplementedError(f"{type(self).__name__} must define task()")

    def build_model(self) -> nn.Module:
        """The untrained network. A study whose task needs data overrides this, so that weights load without any."""
        model: nn.Module = self.task().build_model()
        return model


def _combinations(axes: Mapping[str, Sequence[Any]], fixed: Container[str] = ()) -> list[dict[str, Any]]:
    for name, values in axes.items():
        if name in fixed:
            raise UserError(f"{name} is varied here, over {values!r}, so it cannot be overridden as well")
        if not isinstance(values, list | tuple | range) or not values:
            raise UserError(f"the values for {name} must be a list of at least one, not {values!r}")
        if any(values.count(value) > 1 for value in values):
            raise UserError(f"the values for {name} hold a duplicate: {values!r}")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]
