"""Tables of primes and arithmetic functions, made when first needed."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
SIEVE_SIZE, TABLE_SIZE = 2**24, 2**20


@cache
def prime_flags() -> NDArray[np.bool_]:
    flags = np.ones(SIEVE_SIZE, dtype=bool)
    flags[:2] = False
    for number in range(2, math.isqrt(SIEVE_SIZE) + 1):
        if flags[number]:
            flags[number * number :: number] = False
    return flags


@cache
def primes() -> Ints:
    return np.flatnonzero(prime_flags())


def digit_sum(numbers: Ints, base: int) -> Ints:
    total = np.zeros_like(numbers)
    while numbers.any():
        numbers, digit = np.divmod(numbers, base)
        total += digit
    return total


@cache
def functions(size: int) -> dict[str, Ints]:
    """Each function at 0..size-1, by its name in the OEIS. At 0 they are 0."""
    numbers = np.arange(size)
    rest, one = numbers.clip(1), np.ones(size, dtype=np.int64)
    table = {name: one.copy() for name in ("sigma", "phi", "tau", "mu", "rad", "gpf")}
    table |= {name: np.zeros_like(one) for name in ("omega", "bigomega", "sopfr")}

    def include(where: slice | Ints, prime: int | Ints, exponent: Ints) -> None:
        power: Ints = np.power(prime, exponent)
        table["sigma"][where] *= power + np.floor_divide(power - 1, prime - 1)
        table["phi"][where] *= power - power // prime
        table["tau"][where] *= exponent + 1
        table["mu"][where] *= -1 * (exponent == 1)
        table["rad"][where] *= prime
        table["gpf"][where] = prime
        table["omega"][where] += 1
        table["bigomega"][where] += exponent
        table["sopfr"][where] += prime * exponent
        rest[where] //= power

    for prime in primes()[: np.searchsorted(primes(), math.isqrt(size), "right")].tolist():
        exponent, step = np.ones((size - 1) // prime, dtype=np.int64), prime
        while step * prime < size:
            exponent[step - 1 :: step] += 1
            step *= prime
        include(slice(prime, None, prime), prime, exponent)
    large = np.flatnonzero(rest > 1)
    include(large, rest[large], one[large])
    table |= {"binary_weight": digit_sum(numbers, 2), "digit_sum": digit_sum(numbers, 10)}
    for values in table.values():
        values[0] = 0
    return table
