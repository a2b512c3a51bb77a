"""The errors that are reported as one line, without a traceback."""

import difflib
import signal
from collections.abc import Iterable


class _OneLine(Exception):
    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback."""
        return [f"{type(self).__name__}: {self}"]


class UserError(_OneLine, ValueError):
    """A setting or a file is wrong; the message names the cause."""


class RunError(_OneLine, RuntimeError):
    """The request was sound, but the work failed."""


class DivergedError(RunError):
    """Training produced NaN or infinity, so there is no result to store."""


class StoppedError(RunError):
    """A time limit or a signal ended the work early. It is saved, and the same request goes on from there."""

    def __init__(self, message: str, received: signal.Signals | None = None) -> None:
        super().__init__(message)
        self.received = received  # None: the time limit


def unknown_name(kind: str, name: str, known: Iterable[str]) -> UserError:
    choices = sorted(known)
    close = difflib.get_close_matches(name, choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices) or 'nothing'}"
    return UserError(f"unknown {kind} {name!r}; {hint}")
