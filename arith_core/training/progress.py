"""Progress as a widget in a notebook, a bar in a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm.auto import tqdm

from arith_core._locations import OUTPUT_VARIABLE, setting

Report = Callable[[int, dict[str, float] | None], None]


def _in_kernel() -> bool:
    return type(sys.stdout).__module__.startswith("ipykernel")


def say(message: str) -> None:
    # Standard output is kept for results, except in a notebook, which paints standard error red.
    print(message, file=sys.stdout if _in_kernel() else sys.stderr, flush=True)


@contextmanager
def progress(label: str, first_step: int, steps: int, quiet: bool) -> Iterator[Report]:
    """Yield a function to call after each step, with the new point of the history if there is one."""
    watched = setting(OUTPUT_VARIABLE) is None if _in_kernel() else sys.stderr.isatty()
    with tqdm(desc=label, initial=first_step, total=steps, unit="step", disable=quiet or not watched) as bar:

        def report(step: int, point: dict[str, float] | None) -> None:
            bar.update()
            if point is None or quiet:
                return
            summary = ", ".join(f"{name} {value:.3g}" for name, value in point.items() if name != "step")
            if watched:
                bar.set_postfix_str(summary)
            else:
                say(f"  step {step}/{steps}: {summary}")

        yield report
