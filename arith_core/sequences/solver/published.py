"""The paper's solver: it scores the integers within μ ± 3σ, or as many of them as it can build."""

import math
from typing import Literal, NamedTuple

import numpy as np

from arith_core.sequences.solver.belief import Belief, Floats, Ints, Solution, best_indices, sum_along, sum_at, sum_over

Mode = Literal["zero", "dense", "sieve", "crt"]
DENSE_LIMIT, SIEVE_LIMIT = 10**6, 10**14
RESIDUE_WEIGHT = 0.3
BEAM, PER_CLASS = 300, 1000


class Solved(NamedTuple):
    mode: Mode
    solutions: list[Solution]  # best first; may be empty


def solve_published(belief: Belief, top: int = 10) -> Solved:
    if belief.sign == 0:
        return Solved("zero", [Solution(0, 0.0)])
    low, high = belief.window()
    width = max(0, high - low + 1)
    mode: Mode = "dense" if width <= DENSE_LIMIT else "sieve" if width <= SIEVE_LIMIT else "crt"
    if mode == "crt":
        classes, step = _crt_beam(belief, width)
        sizes = [size for residue in classes if (size := low + (residue - low) % step) <= high]
        logs, residue_scores = np.array([math.log10(size) for size in sizes]), sum_at(belief, belief.of_size, sizes)
        low, offsets = 0, np.array(sizes, dtype=object)
    else:
        if mode == "dense":
            offsets, residue_scores = np.arange(width), sum_over(belief, belief.of_size, low, width)
        else:
            offsets, residue_scores = _sieve(belief, low, width)
        logs = math.log10(low) + np.log10(1 + offsets * (1 / low))
    scores = belief.magnitude_score(logs) + RESIDUE_WEIGHT * residue_scores
    best = best_indices(scores, top)
    return Solved(mode, [Solution(belief.sign * (low + int(offsets[i])), float(scores[i])) for i in best])


def _sieve(belief: Belief, low: int, width: int) -> tuple[Ints, Floats]:
    """The members of the beam's classes, as offsets from `low`, and their residues' scores."""
    classes, step = _crt_beam(belief, width // PER_CLASS)
    starts, count = np.array([(residue - low) % step for residue in classes]), -(-width // step)
    if count > 2 * PER_CLASS:  # a small set of moduli ran out, so only the members nearest to μ are kept
        starts += step * max(0, int(10 ** (belief.mean - 1) - low) // step - PER_CLASS)
        count = 2 * PER_CLASS
    offsets = starts[:, None] + step * np.arange(count)
    inside = offsets < width
    return offsets[inside], sum_along(belief, belief.of_size, low, starts, step, count)[inside]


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
        joint = (scores[:, None] + belief.of_size[belief.first_class[index] :][:modulus]).ravel()
        kept, inverse = best_indices(joint, BEAM), pow(product, -1, modulus)
        pairs = (divmod(choice, modulus) for choice in kept.tolist())
        classes = [classes[old] + product * ((new - classes[old]) * inverse % modulus) for old, new in pairs]
        scores, product = joint[kept], product * modulus
    return classes, product
