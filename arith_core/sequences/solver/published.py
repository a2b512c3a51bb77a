"""The paper's solver: it scores the integers within μ ± 3σ, or as many of them as it can build."""

import math
from typing import Literal, NamedTuple

import numpy as np

from arith_core.sequences.solver.belief import Belief, Floats, Ints, Solution, best_indices
from arith_core.sequences.solver.sums import sum_along, sum_at, sum_over

Mode = Literal["zero", "dense", "sieve", "crt"]
DENSE_LIMIT, SIEVE_LIMIT = 10**6, 10**14
RESIDUE_WEIGHT = 0.3
BEAM, PER_CLASS = 300, 1000


class Solved(NamedTuple):
    mode: Mode
    solutions: list[Solution]  # best first; may be empty


class _Candidates(NamedTuple):
    """The sizes `low + offsets`."""

    low: int
    offsets: Ints
    logs: Floats  # log10 of each
    residue_scores: Floats


def solve_published(belief: Belief, top: int = 10, outward: bool = False) -> Solved:
    """With `outward`, the window's ends are rounded away from μ, as the author's code does."""
    if belief.sign == 0:
        return Solved("zero", [Solution(0, 0.0)])
    low, high = belief.window(outward)
    width = max(0, high - low + 1)
    mode: Mode
    if width <= DENSE_LIMIT:
        mode, found = "dense", _dense(belief, low, width)
    elif width <= SIEVE_LIMIT:
        mode, found = "sieve", _sieve(belief, low, width)
    else:
        mode, found = "crt", _crt(belief, low, width)

    scores = belief.magnitude_score(found.logs) + RESIDUE_WEIGHT * found.residue_scores
    best = best_indices(scores, top)
    values = [belief.sign * (found.low + int(offset)) for offset in found.offsets[best]]
    return Solved(mode, list(map(Solution, values, scores[best].tolist())))


def _logs(low: int, offsets: Ints) -> Floats:
    return np.asarray(math.log10(low) + np.log10(1 + offsets * (1 / low)))


def _dense(belief: Belief, low: int, width: int) -> _Candidates:
    """Every integer of the window."""
    offsets = np.arange(width)
    return _Candidates(low, offsets, _logs(low, offsets), sum_over(belief, belief.of_size, low, width))


def _sieve(belief: Belief, low: int, width: int) -> _Candidates:
    """Every member of the beam's classes."""
    classes, step = _crt_beam(belief, width // PER_CLASS)
    starts = np.array([(residue - low) % step for residue in classes])
    count = -(-width // step)  # rounded up
    if count > 2 * PER_CLASS:  # a small set of moduli ran out, so only the members nearest to μ are kept
        steps_to_mean = int(10 ** (belief.mean - 1) - low) // step
        starts += step * max(0, steps_to_mean - PER_CLASS)
        count = 2 * PER_CLASS
    offsets = starts[:, None] + step * np.arange(count)  # [classes, members]
    scores = sum_along(belief, belief.of_size, low, starts, step, count)
    inside = offsets < width
    return _Candidates(low, offsets[inside], _logs(low, offsets[inside]), scores[inside])


def _crt(belief: Belief, low: int, width: int) -> _Candidates:
    """The one member, if any, that each of the beam's classes has in the window."""
    classes, step = _crt_beam(belief, width)
    first_members = [low + (residue - low) % step for residue in classes]
    sizes = [size for size in first_members if size < low + width]
    logs = np.array([math.log10(size) for size in sizes])
    return _Candidates(0, np.array(sizes, dtype=object), logs, sum_at(belief, belief.of_size, sizes))


def _crt_beam(belief: Belief, enough: int) -> tuple[list[int], int]:
    """The likeliest residues modulo a product of the most confident coprime moduli, which grows to `enough`."""
    confidence = np.maximum.reduceat(belief.of_size, belief.first_class)
    classes, scores, product = [0], np.zeros(1), 1
    for index in np.argsort(-confidence, kind="stable"):
        modulus = belief.moduli[index]
        if product >= enough:
            break
        if math.gcd(modulus, product) > 1:
            continue
        log_probs = belief.of_size[belief.first_class[index] :][:modulus]
        joint = (scores[:, None] + log_probs).ravel()  # [classes × residues]
        kept = best_indices(joint, BEAM)
        inverse = pow(product, -1, modulus)
        pairs = (divmod(choice, modulus) for choice in kept.tolist())
        classes = [classes[old] + product * ((new - classes[old]) * inverse % modulus) for old, new in pairs]
        scores = joint[kept]
        product *= modulus
    return classes, product
