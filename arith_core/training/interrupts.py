"""Ctrl-C, put off until a step has ended: in the middle of one, the state is not fit to be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """The first Ctrl-C sets the event, and is raised as the block ends. A second is raised at once."""
    pressed = threading.Event()
    ours_to_handle = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not ours_to_handle or threading.current_thread() is not threading.main_thread():
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed.is_set():
        raise KeyboardInterrupt
