"""Primes and factors, from FLINT, which loads far faster than sympy."""

from flint import fmpz


def is_prime(number: int) -> bool:
    """Baillie-PSW: exact below 2^64, and no composite is known to pass."""
    return number > 1 and bool(fmpz(number).is_probable_prime())


def factors(number: int) -> dict[int, int]:
    """Each prime of a positive number, with its exponent."""
    return {int(prime): int(exponent) for prime, exponent in fmpz(number).factor()}


def primitive_root(prime: int) -> int:
    """The smallest number whose powers are all the non-zero residues."""
    order = prime - 1
    largest_proper_divisors = [order // factor for factor in factors(order)]
    return next(
        root for root in range(1, prime) if all(pow(root, divisor, prime) != 1 for divisor in largest_proper_divisors)
    )
