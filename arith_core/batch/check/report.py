"""What is checked, what came of it, and how that is printed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Status = Literal["ok", "mismatch", "failed", "skipped"]
HEADER = "study          precision compiled status    loss off  gradient off  scale   steps/s     GB  of matmul"


class Case(NamedTuple):
    study: str
    precision: Literal["fp32", "bf16"]
    compiled: bool


@dataclass
class Result:
    case: Case
    status: Status
    cause: str = ""
    figures: dict[str, Any] = field(default_factory=dict)  # as many as were measured

    def as_json(self) -> dict[str, Any]:
        return {**self.case._asdict(), "status": self.status, "cause": self.cause or None, **self.figures}


def as_line(result: Result) -> str:
    case, figures = result.case, result.figures
    line = f"{case.study:14} {case.precision:9} {'yes' if case.compiled else 'no':8} {result.status:9}"
    if "loss_error" in figures:
        line += f" {figures['loss_error']:8.1e}  {figures['gradient_error']:12.1e}"
    if "steps_per_second" in figures:
        line += f"  {figures['scale']:6} {figures['steps_per_second']:8.3g} {figures['memory_bytes'] / 1e9:6.2f}"
        line += f"  {figures['matmul_share']:9.1%}"
    return f"{line}  {result.cause}".rstrip()


def closing_line(results: Sequence[Result]) -> str:
    counts = Counter(result.status for result in results)
    line = f"{len(results)} cases: " + ", ".join(f"{count} {status}" for status, count in counts.items())
    if counts["skipped"]:
        line += "; for the skipped ones, give more --minutes or name a study"
    return line
