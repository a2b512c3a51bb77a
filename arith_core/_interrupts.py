"""Requests to stop, put off until a step has ended: in the middle of one, the state is not fit to be saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

# Ctrl-C; `kill` and Slurm's time limit; and the warning that submitit asks Slurm to send before that limit.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


@dataclass
class StopRequest:
    received: signal.Signals | None = None
    on_receipt: Callable[[], None] | None = None  # for work that can stop at any moment


@contextmanager
def deferred_stop() -> Iterator[StopRequest]:
    """The first signal is only noted, for the caller to act on. A second has its usual effect at once.

    A signal that the program handles or ignores itself is left alone.
    """
    request = StopRequest()
    if threading.current_thread() is not threading.main_thread():
        yield request
        return
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    usual = {number: one for number, one in handlers.items() if one in (signal.SIG_DFL, signal.default_int_handler)}

    def note(number: int, _: object) -> None:
        request.received = request.received or signal.Signals(number)
        # Only Ctrl-C is pressed twice on purpose. Schedulers and sweeps may each send the others.
        if number == signal.SIGINT:
            signal.signal(number, usual[number])
        if request.on_receipt is not None:
            request.on_receipt()

    for number in usual:
        signal.signal(number, note)
    try:
        yield request
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
