"""A solver that survives wrong residues, and always answers.

The heads are pooled into one belief for each prime power. A beam then tries the likeliest ways to take each of these
at its best guess, at its second best, or not at all. By the CRT each way is an arithmetic progression, whose member
nearest to the predicted size is a candidate. The best candidates are scored on all the heads.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from arith_core.sequences.primes import factors
from arith_core.sequences.solver.belief import (
    Belief,
    Floats,
    Ints,
    Solution,
    best_indices,
    power_of_ten,
    sum_at,
    sum_over,
)

_WRONG_HEAD = 0.3  # the chance that a head's answer has nothing to do with the truth
_RESIDUE_WEIGHT = 0.5
_DENSE_LIMIT, _NEAREST, _SCORED = 30_000, 20, 200
# The beam works on 64-bit fractions of the CRT's modulus, which may exceed the window by this many bits.
_SPARE_BITS = 52
_LN_10 = math.log(10)


class _Graph(NamedTuple):
    """An edge joins a head to a prime that divides its modulus; a slot is a residue of their common part."""

    powers: list[int]  # for each prime, its highest power in any modulus
    first_residue: Ints  # [powers]
    link_class: Ints  # a link joins a head's class to its slot
    link_slot: Ints
    spread_slot: Ints  # a spread joins a slot to each residue of the prime's highest power that it holds
    spread_residue: Ints
    first_slot: Ints  # [edges]
    parts: Ints  # [edges]: the number of slots


@cache
def _graph(moduli: tuple[int, ...]) -> _Graph:
    edges = [(head, prime, prime**k) for head, modulus in enumerate(moduli) for prime, k in factors(modulus).items()]
    powers = {prime: part for _, prime, part in sorted(edges, key=lambda edge: edge[1:])}
    first_residue = dict(zip(powers, np.cumsum([0, *powers.values()]), strict=False))
    first_class, parts = np.cumsum([0, *moduli]), np.array([part for *_, part in edges])
    first_slot, links, spreads = parts.cumsum() - parts, [], []
    for (head, prime, part), slot in zip(edges, first_slot, strict=True):
        classes, residues = np.arange(moduli[head]), np.arange(powers[prime])
        links.append([first_class[head] + classes, slot + classes % part])
        spreads.append([slot + residues % part, first_residue[prime] + residues])
    starts = np.array(list(first_residue.values()))
    (link_class, link_slot), (spread_slot, spread_residue) = np.hstack(links), np.hstack(spreads)
    return _Graph(list(powers.values()), starts, link_class, link_slot, spread_slot, spread_residue, first_slot, parts)


def _normalised(logs: Floats, starts: Ints, sizes: Ints | list[int]) -> Floats:
    weights = np.exp(logs - np.repeat(np.maximum.reduceat(logs, starts), sizes)) + 1e-30
    return np.asarray(weights / np.repeat(np.add.reduceat(weights, starts), sizes))


def _pooled(graph: _Graph, likelihood: Floats) -> list[Floats]:
    """Belief propagation. A head mod 74 that is wrong mod 2 thereby loses its say mod 37."""
    to_head = np.repeat(1 / graph.parts, graph.parts)
    for _ in range(3):
        joint = likelihood * np.exp(np.bincount(graph.link_class, np.log(to_head)[graph.link_slot]))
        to_prime = np.log(np.bincount(graph.link_slot, joint[graph.link_class]) / to_head)
        total = np.bincount(graph.spread_residue, to_prime[graph.spread_slot]).astype(float)
        pooled = _normalised(total, graph.first_residue, graph.powers)
        marginal = np.bincount(graph.spread_slot, pooled[graph.spread_residue])
        to_head = _normalised(np.log(marginal) - to_prime, graph.first_slot, graph.parts)
    return np.split(pooled, graph.first_residue[1:])


def solve(belief: Belief, top: int = 10, beam: int = 20_000) -> list[Solution]:
    """The likeliest integers, best first. A score is a log-probability, up to a constant."""
    if belief.sign == 0:
        return [Solution(0, 0.0)]
    likelihood = (1 - _WRONG_HEAD) * np.exp(belief.of_size) * np.repeat(belief.moduli, belief.moduli) + _WRONG_HEAD
    centre, (low, high) = max(1, round(power_of_ten(belief.mean - 1))), belief.window()
    low, high = max(1, min(low, centre - _NEAREST)), max(high, centre + _NEAREST)
    sizes: range | list[int]
    if high - low < _DENSE_LIMIT:
        sizes, residue_scores = range(low, high + 1), sum_over(belief, np.log(likelihood), low, high - low + 1)
        logs = math.log10(low) + np.log10(1 + np.arange(len(sizes)) * (1 / low))
    else:
        graph = _graph(belief.moduli)
        found = _search(belief, graph.powers, _pooled(graph, likelihood), centre, high - low, beam)
        sizes = sorted({*found, *range(centre, centre + _NEAREST)})
        logs, residue_scores = np.array([math.log10(x) for x in sizes]), sum_at(belief, np.log(likelihood), sizes)
    scores = _size_score(belief, logs) + _RESIDUE_WEIGHT * residue_scores
    return [Solution(belief.sign * sizes[i], float(scores[i])) for i in best_indices(scores, top)]


def _size_score(belief: Belief, logs: Floats) -> Floats:
    """The log-probability of one integer: the larger they are, the more of them share the magnitude's density."""
    return belief.magnitude_score(logs) - _LN_10 * logs


def _search(belief: Belief, powers: list[int], pooled: list[Floats], centre: int, width: int, beam: int) -> list[int]:
    chosen, product = [], 1
    for index in sorted(range(len(powers)), key=lambda index: -pooled[index].max()):
        if product * powers[index] < width << _SPARE_BITS:
            chosen.append((powers[index], pooled[index], np.argsort(-pooled[index])[:2].tolist()))
            product *= powers[index]
    # A way has a log-probability, the product of the powers that it drops, and (x - centre) / product mod 1.
    log_mass, dropped, fraction = np.zeros(1), np.ones(1, np.uint64), np.zeros(1, np.uint64)
    history, shares = [], []
    for power, probabilities, guesses in chosen:
        steps = [(guess - centre) * pow(product // power, -1, power) % power for guess in guesses]
        shares.append([step * (product // power) for step in steps] + [0])
        masses = [*probabilities[guesses], max(1 - probabilities[guesses].sum(), 1e-300)]
        grown = log_mass + np.log(masses)[:, None]
        # A way that leaves many members in the window says little about each of them.
        room = float(np.clip(math.log(product) - math.log(width) + 2, 0, _SPARE_BITS * math.log(2)))
        grown[2, np.log(dropped) + math.log(power) > room] = -np.inf
        kept = np.flatnonzero(grown > -np.inf)
        if len(kept) > beam:
            kept = kept[np.argpartition(-grown.ravel()[kept], beam)[:beam]]
        pick, parent = np.divmod(kept, len(log_mass))
        turns = np.array([(step << 64) // power for step in steps] + [0], dtype=np.uint64)
        log_mass, fraction = grown.ravel()[kept], fraction[parent] + turns[pick]
        dropped = dropped[parent] * np.array([1, 1, power], dtype=np.uint64)[pick]
        history.append((pick, parent))

    spacing = math.exp(max(-700, math.log(product) - math.log(centre))) / dropped
    ratio = 1 + (fraction * dropped).view(np.int64) / 2.0**64 * spacing
    ratio = np.where(ratio > 0, ratio, ratio + spacing).clip(1e-300)
    ways = best_indices(log_mass - np.log(dropped) + _size_score(belief, math.log10(centre) + np.log10(ratio)), _SCORED)
    gaps, offsets = [product // drop for drop in dropped[ways].tolist()], np.zeros(len(ways), dtype=object)
    for (pick, parent), share in zip(reversed(history), reversed(shares), strict=True):
        offsets, ways = offsets + np.array(share, dtype=object)[pick[ways]], parent[ways]
    nearest = (centre + (offset + gap // 2) % gap - gap // 2 for offset, gap in zip(offsets, gaps, strict=True))
    return [size if size > 0 else size + gap for size, gap in zip(nearest, gaps, strict=True)]
