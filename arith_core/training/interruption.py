"""What an interrupt means in a notebook, where the same cell is then run again."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class _JustFinished:
    """The runs that were trained in a cell before it was interrupted. Running it again must not train them anew."""

    def __init__(self) -> None:
        self._cell: int | None = None
        self._in_this_cell: set[Path] = set()
        self._spared: set[Path] = set()

    def begin_request(self) -> None:
        """Outside a notebook, a request stands for the cell."""
        cell = _cell_number()
        if cell is None or cell != self._cell:
            self._spared -= self._in_this_cell
            self._cell, self._in_this_cell = cell, set()

    def add(self, record: Path) -> None:
        self._in_this_cell.add(record)

    def interrupt(self) -> None:
        self._spared |= self._in_this_cell
        self._in_this_cell = set()

    def was_before_an_interrupt(self, record: Path) -> bool:
        if record in self._spared:
            self._in_this_cell.add(record)  # spared until the cell has once run to its end
        return record in self._spared


just_finished = _JustFinished()


def _cell_number() -> int | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return int(shell.execution_count) if shell is not None else None


@contextmanager
def reported_in_one_line() -> Iterator[None]:
    just_finished.begin_request()
    try:
        yield
    except KeyboardInterrupt as interrupt:
        just_finished.interrupt()
        line = f"Interrupted: {str(interrupt) or 'the finished runs are saved'}. Run the cell again to go on."
        # IPython shows what this method returns, in place of a traceback.
        interrupt._render_traceback_ = lambda: [line]  # type: ignore[attr-defined]
        raise
