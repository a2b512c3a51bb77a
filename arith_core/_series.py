"""FLINT's power series keep as many coefficients as one global setting says."""

from collections.abc import Iterator
from contextlib import contextmanager

import flint


@contextmanager
def precision(n_coefficients: int) -> Iterator[None]:
    before = flint.ctx.cap
    flint.ctx.cap = n_coefficients
    try:
        yield
    finally:
        flint.ctx.cap = before
