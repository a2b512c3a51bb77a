"""The paper's three problems, and the sum of two numbers: sizes and scales. The method's settings are in `task`."""

import math
from fractions import Fraction
from functools import cache
from typing import ClassVar, Literal, Self, cast

from pydantic import Field, PositiveInt, model_validator

from arith_core.coupling.addition import Addition, Layout, TwoOperands
from arith_core.coupling.arrays import ArrayWriter, addition_writer, product_writer
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.multiplication import Multiplication
from arith_core.coupling.parity import Parity
from arith_core.coupling.problem import Size
from arith_core.coupling.task import ScratchpadConfig, ScratchpadTask
from arith_core.training.config import Workload, scale_table
from arith_core.training.store.runs import load_shipped

_LEAST_FAR_FACTOR = 1.5
_FAR_FACTOR = Fraction("1.4")  # of products: the paper gives its figure at 14 × 14 digits
_LENGTHS_TESTED = 20  # of parity


class CouplingConfig(ScratchpadConfig):
    """The sum of many operands."""

    study: ClassVar = "coupling"

    # The training box.
    max_operands: int = Field(ge=2, le=1000)
    max_digits: int = Field(ge=1, le=1000)
    # The test grid, from 2 operands and 1 digit.
    test_operands: int = Field(ge=2, le=1000)
    test_digits: int = Field(ge=1, le=1000)
    layout: Layout = "standard"
    chunks: Literal[1, 2] = 2  # 1: every operand's length is always drawn on its own
    batched: bool = False  # draw whole batches at once: the same distribution, from other random numbers
    score_answers: bool = False  # at the two corners, also decode, and score the last number alone
    far_factor: float = Field(default=1.5, ge=1.5)  # the far corner as a multiple of the box, if the grid reaches it
    grid_step: PositiveInt = 1  # test only the multiples of this, and the corners

    # `full` has the authors' decoder and their low learning rate for the embeddings, which both help far from the box.
    # `full_extended` has those, and decoys. In `full_fast_tables` the embeddings learn at `lr`.
    scales: ClassVar = scale_table(
                          "smoke", "quick", "laptop", "full", "headline", "paper",  "full_fast_tables", "full_extended",
        max_operands=    (2,       4,       6,        10,     10,         10,       10,                 10),
        max_digits=      (1,       6,       8,        10,     10,         10,       10,                 10),
        n_layers=        (1,       2,       2,        2,      3,          6,        2,                  2),
        n_heads=         (4,       2,       2,        2,      4,          8,        2,                  2),
        d_model=         (48,      64,      64,       128,    256,        1024,     96,                 128),
        d_head=          (16,      64,      64,       96,     128,        ...,      96,                 96),
        d_mlp=           (96,      64,      64,       96,     512,        2048,     96,                 96),
        steps=           (500,     2000,    6000,     5000,   10_000,     50_000,   4000,               4200),
        batch_size=      (16,      16,      16,       24,     128,        400,      24,                 24),
        micro_batches=   (...,     2,       2,        4,      4,          8,        4,                  4),
        optimizer=       ("muon",  "muon",  "muon",   "muon", "muon",     "adamw",  "muon",             "muon"),
        lr=              (0.01,    0.01,    0.01,     4e-3,   3e-3,       3e-5,     7e-3,               4e-3),
        beta2=            0.95,
        weight_decay=    (...,     ...,     ...,      0.3,    0.1,        ...,      ...,                0.4),
        schedule=        (...,     ...,     ...,      ...,    ...,        "cosine", ...,                ...),
        warmup=          (...,     ...,     ...,      ...,    ...,        0.01,     ...,                ...),
        cooldown=        (0.6,     0.6,     0.6,      0.6,    0.6,        ...,      0.6,                0.6),
        precision=       (...,     ...,     ...,      ...,    "bf16",     ...,      ...,                ...),
        n_checks=        (4,       10,      ...,      10,     10,         100,      10,                 10),
        label_smoothing= (0.1,     0.1,     0.1,      0.1,    0.1,        ...,      0.1,                0.1),
        orthogonal_start=(...,     ...,     ...,      True,   True,       ...,      True,               True),
        id_scale=        (...,     ...,     ...,      0.3,    ...,        ...,      ...,                ...),
        batched=         (...,     ...,     ...,      True,   True,       True,     True,               True),
        like_t5=         (...,     ...,     ...,      True,   True,       True,     ...,                True),
        table_lr=        (...,     ...,     ...,      3e-5,   3e-5,       ...,      ...,                3e-5),
        fire_layers=     (...,     ...,     ...,      ...,    ...,        2,        ...,                ...),
        fire_threshold=  (...,     ...,     ...,      ...,    ...,        256.0,    ...,                ...),
        train_size=      (...,     ...,     ...,      ...,    ...,        500_000,  ...,                ...),
        max_id=          (...,     ...,     ...,      40,     ...,        40,       ...,                40),
        decoys=          (...,     ...,     ...,      ...,    ...,        ...,      ...,                32),
        test_operands=   (3,       7,       9,        30,     30,         30,       30,                 30),
        test_digits=     (3,       10,      12,       30,     30,         30,       30,                 30),
        cell_size=       (20,      40,      ...,      40,     40,         ...,      40,                 40),
        test_size=       (20,      300,     ...,      ...,    ...,        ...,      ...,                ...),
        far_factor=      (...,     ...,     ...,      3.0,    3.0,        3.0,      3.0,                3.0),
        grid_step=       (...,     ...,     ...,      5,      5,          ...,      5,                  5),
    )  # fmt: skip
    scales["full_longer"] = scales["full"] | {"steps": 12_000}
    scales["full_light_decay"] = scales["full"] | {
        "d_model": 96,
        "steps": 4200,
        "weight_decay": 0.08,
        "id_scale": 1.0,
        "max_id": None,
    }

    @property
    def problem(self) -> Addition:
        return Addition(self.scratchpad, self.layout, self.chunks)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_operands, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        operands, digits = self._times_the_box(self.far_factor)
        return min(operands, self.test_operands), min(digits, self.test_digits)

    def _times_the_box(self, factor: float) -> tuple[int, int]:
        return math.ceil(factor * self.max_operands), math.ceil(factor * self.max_digits)

    @property
    def axes(self) -> dict[str, list[int]]:
        far_operands, far_digits = self.far_corner
        return {
            "operands": _thinned_axis(2, self.test_operands, self.grid_step, self.max_operands, far_operands),
            "digits": _thinned_axis(1, self.test_digits, self.grid_step, self.max_digits, far_digits),
        }

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        operands, digits = self._times_the_box(_LEAST_FAR_FACTOR)
        if self.test_operands < operands or self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach {_LEAST_FAR_FACTOR} times max_operands={self.max_operands} and "
                f"max_digits={self.max_digits}: set test_operands >= {operands} and test_digits >= {digits}"
            )
        if self.score_answers and self.layout == "no_padding":
            raise ValueError("score_answers needs padding: without it, the IDs would give away the answer's length")
        return self

    def array_writer(self, box: Size) -> ArrayWriter | None:
        return addition_writer(self.problem, box) if self.batched else None

    def task(self) -> ScratchpadTask:
        return ScratchpadTask(self, self.score_answers)


class MultiplicationConfig(ScratchpadConfig):
    """The product of two factors."""

    study: ClassVar = "multiplication"

    max_digits: int = Field(ge=1, le=100)  # of each factor, in training
    test_digits: int = Field(ge=1, le=100)
    max_operand_id: PositiveInt | None = None  # of level 2's table; None: as for the other two
    batched: bool = False  # draw whole batches at once: the same distribution, from other random numbers
    grid_step: PositiveInt = 1  # test only the multiples of this, and the corners

    # `full` has what helps addition too: the authors' decoder, embeddings that learn slowly, and strong weight decay.
    # `full_fast_tables` has none of them, and `full_extended` is that with decoys.
    scales: ClassVar = scale_table(
                          "smoke", "quick", "laptop", "full", "headline", "paper",  "full_fast_tables",
        max_digits=      (1,       3,       5,        10,     10,         10,       10),
        n_layers=        (1,       2,       2,        2,      3,          6,        2),
        n_heads=         (4,       4,       4,        4,      4,          8,        4),
        d_model=         (48,      64,      64,       128,    256,        1024,     96),
        d_head=          (16,      32,      32,       64,     128,        ...,      64),
        d_mlp=           (96,      128,     128,      192,    512,        2048,     192),
        steps=           (300,     1500,    3000,     12_000, 10_000,     50_000,   6000),
        batch_size=      (16,      16,      16,       16,     128,        250,      16),
        micro_batches=   (...,     2,       2,        3,      3,          10,       3),
        optimizer=       ("muon",  "muon",  "muon",   "muon", "muon",     "adamw",  "muon"),
        lr=              (0.01,    0.01,    0.01,     4e-3,   3e-3,       5e-5,     5e-3),
        beta2=            0.95,
        weight_decay=    (...,     ...,     ...,      0.3,    0.1,        ...,      ...),
        schedule=        (...,     ...,     ...,      ...,    ...,        "cosine", ...),
        warmup=          (...,     ...,     ...,      ...,    ...,        0.01,     ...),
        cooldown=        (0.6,     0.6,     0.6,      0.6,    0.6,        ...,      0.6),
        precision=       (...,     ...,     ...,      ...,    "bf16",     ...,      ...),
        n_checks=        (4,       10,      10,       10,     10,         100,      10),
        orthogonal_start=(...,     ...,     ...,      True,   True,       ...,      True),
        label_smoothing= (...,     ...,     ...,      0.1,    0.1,        ...,      0.1),
        batched=         (...,     ...,     ...,      True,   True,       True,     True),
        like_t5=         (...,     ...,     ...,      True,   ...,        True,     ...),
        table_lr=        (...,     ...,     ...,      3e-5,   ...,        ...,      ...),
        fire_layers=     (...,     ...,     ...,      ...,    ...,        2,        ...),
        fire_threshold=  (...,     ...,     ...,      ...,    ...,        256.0,    ...),
        train_size=      (...,     ...,     ...,      ...,    ...,        500_000,  ...),
        max_id=          (...,     ...,     ...,      32,     ...,        70,       ...),
        max_operand_id=  (...,     ...,     ...,      18,     ...,        35,       ...),
        test_digits=     (2,       5,       7,        14,     20,         30,       14),
        cell_size=       (20,      40,      ...,      ...,    ...,        ...,      ...),
        test_size=       (20,      300,     ...,      ...,    ...,        ...,      ...),
        grid_step=       (...,     ...,     ...,      2,      2,          ...,      2),
    )  # fmt: skip
    scales["full_extended"] = scales["full_fast_tables"] | {"decoys": 16}

    @property
    def problem(self) -> Multiplication:
        return Multiplication(self.scratchpad)

    @property
    def box(self) -> tuple[int, int]:
        return self.max_digits, self.max_digits

    @property
    def far_corner(self) -> tuple[int, int]:
        digits = math.ceil(_FAR_FACTOR * self.max_digits)
        return digits, digits

    @property
    def axes(self) -> dict[str, list[int]]:
        lengths = _thinned_axis(1, self.test_digits, self.grid_step, self.max_digits, *self.far_corner)
        return {"digits_of_b": lengths, "digits_of_a": list(lengths)}

    @property
    def largest_ids(self) -> tuple[int, ...]:
        if not self.scratchpad:
            return super().largest_ids
        in_a, in_b, in_answer = super().largest_ids
        return in_a, self.max_operand_id or in_b, in_answer

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        digits, _ = self.far_corner
        if self.test_digits < digits:
            raise ValueError(
                f"the test grid must reach 1.4 times max_digits={self.max_digits}: set test_digits >= {digits}"
            )
        return self

    def array_writer(self, box: Size) -> ArrayWriter | None:
        return product_writer(max(box), self.scratchpad) if self.batched else None


class ParityConfig(ScratchpadConfig):
    """The parity of a string of bits."""

    study: ClassVar = "parity"

    max_bits: int = Field(ge=1, le=10_000)  # in training
    test_bits: int = Field(ge=1, le=10_000)

    # `laptop` is the paper's problem already.
    scales: ClassVar = scale_table(
                         "smoke", "quick", "laptop", "full", "paper",
        max_bits=       (4,       20,      20,       20,     20),
        n_layers=       (1,       2,       2,        2,      6),
        n_heads=        (2,       2,       2,        2,      8),
        d_model=        (32,      128,     128,      128,    512),
        d_mlp=          (64,      64,      64,       64,     2048),
        steps=          (200,     600,     1000,     1000,   50_000),
        batch_size=     (16,      48,      48,       48,     20),
        micro_batches=  (...,     2,       2,        2,      ...),
        optimizer=      ("muon",  "muon",  "muon",   "muon", "adamw"),
        lr=             (0.01,    2e-3,    2e-3,     2e-3,   3e-5),
        beta2=           0.95,
        schedule=       (...,     ...,     ...,      ...,    "cosine"),
        warmup=         (...,     ...,     ...,      ...,    0.01),
        cooldown=       (0.6,     0.6,     0.6,      0.6,    ...),
        n_checks=       (4,       5,       5,        5,      100),
        label_smoothing=(0.1,     0.1,     0.1,      0.1,    ...),
        like_t5=        (...,     ...,     ...,      ...,    True),
        fire_layers=    (...,     ...,     ...,      ...,    2),
        fire_threshold= (...,     ...,     ...,      ...,    256.0),
        train_size=     (...,     ...,     ...,      ...,    10_000),
        max_id=         (...,     ...,     ...,      ...,    101),
        test_bits=      (8,       100,     100,      100,    100),
        cell_size=      (20,      40,      50,       50,     ...),
        test_size=      (20,      300,     ...,      ...,    ...),
    )  # fmt: skip

    @property
    def problem(self) -> Parity:
        return Parity(self.scratchpad)

    @property
    def box(self) -> tuple[int]:
        return (self.max_bits,)

    @property
    def far_corner(self) -> tuple[int]:
        return (self.test_bits,)

    @property
    def axes(self) -> dict[str, list[int]]:
        stride = max(1, self.test_bits // _LENGTHS_TESTED)
        return {"bits": sorted({*range(stride, self.test_bits, stride), self.max_bits, self.test_bits})}

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.test_bits < self.max_bits:
            raise ValueError(f"test_bits={self.test_bits} must be at least max_bits={self.max_bits}")
        return self


class AdditionConfig(ScratchpadConfig):
    """Past the paper: the field's usual test of a position scheme, which is the sum of two numbers."""

    study: ClassVar = "addition"

    max_digits: int = Field(ge=1, le=1000)  # in training
    test_digits: int = Field(ge=1, le=1000)
    layout: Layout = "all_reversed"  # one format that suits every scheme: Abacus needs reversed operands
    scratchpad: bool = False
    growth: float = Field(default=0.6, ge=0, le=1)  # share of the steps over which the longest sum grows from 2 digits
    grid_step: PositiveInt = 1  # test only the multiples of this, and the corners

    # Coupling needs two layers at most. With two, Abacus does not find the first digits, and RoPE is slow to learn.
    scales: ClassVar = scale_table(
                         "smoke", "quick", "laptop",
        max_digits=      (2,      6,       20),
        n_layers=        (1,      3,       3),
        n_heads=          2,
        d_model=         (32,     64,      128),
        d_head=          (16,     32,      64),
        d_mlp=           (32,     64,      128),
        steps=           (100,    1500,    3000),
        batch_size=      (16,     32,      32),
        micro_batches=   (...,    ...,     2),
        optimizer=        "muon",
        lr=               3e-3,
        table_lr=         3e-4,
        weight_decay=    (...,    ...,     0.8),
        beta2=            0.95,
        cooldown=         0.6,
        n_checks=        (2,      5,       5),
        label_smoothing=  0.1,
        orthogonal_start= True,
        test_digits=     (4,      18,      100),
        grid_step=       (...,    3,       10),
        cell_size=       (20,     50,      50),
        test_size=       (20,     200,     300),
    )  # fmt: skip

    @property
    def problem(self) -> TwoOperands:
        return TwoOperands(Addition(self.scratchpad, self.layout))

    @property
    def box(self) -> tuple[int]:
        return (self.max_digits,)

    @property
    def far_corner(self) -> tuple[int]:
        return (self.test_digits,)

    @property
    def axes(self) -> dict[str, list[int]]:
        just_outside = self.max_digits + math.ceil(self.grid_step / 2)
        return {"digits": _thinned_axis(1, self.test_digits, self.grid_step, self.max_digits, just_outside)}

    def workload(self) -> Workload:
        longest = 3 * self.test_digits
        in_grid = 3 * sum(self.axes["digits"]) * self.cell_size
        return Workload(3 * self.max_digits, longest, longest * self.test_size, in_grid + longest * self.test_size)

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        if self.test_digits < self.max_digits:
            raise ValueError(f"test_digits={self.test_digits} must be at least max_digits={self.max_digits}")
        return self

    def box_at(self, step: int) -> Size:
        """Short sums show which digits belong together, and every scheme is slow to find that in long ones."""
        progress = min(1.0, step / (self.growth * self.steps)) if self.growth else 1.0
        return (min(self.max_digits, 2 + math.floor(progress * (self.max_digits - 1))),)

    def array_writer(self, box: Size) -> ArrayWriter | None:
        return addition_writer(self.problem.addition, (2, *box))


def _thinned_axis(first: int, last: int, step: int, *corners: int) -> list[int]:
    """The multiples of `step` from `first` to `last`, with both ends and the corners."""
    multiples = [value for value in range(first, last + 1) if value % step == 0]
    return sorted({first, last, *multiples, *(corner for corner in corners if corner <= last)})


@cache
def shipped_decoder() -> ScratchpadModel:
    """The paper's method for addition at `laptop` scale: seed 0 of the recorded runs. Copy it before you change it."""
    return cast(ScratchpadModel, load_shipped("coupling", CouplingConfig))
