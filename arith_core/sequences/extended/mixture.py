"""The paper's three predictions, from a mixture of the integers that the pointers name and the heads' own belief."""

import torch
from torch import Tensor
from torch.distributions import Laplace
from torch.nn import functional

from arith_core.sequences.extended.pointers import Choices
from arith_core.sequences.features import NEGATIVE, ZERO
from arith_core.sequences.model import Named, Prediction

LEAST_SIGMA = 1e-4
_BINS_A_DECADE, _N_BINS = 50, 1000  # enough for any int64
_TOLERANCE = 0.5  # of magnitude accuracy
_TIE_BREAK = 0.05


def marginals(choices: Choices, named: Named, reviewed: Named, moduli: Tensor, first_class: Tensor) -> Prediction:
    """The size needs all the choices, of which a review sees only the likeliest. So it does without."""
    mean = _best_size(choices, named)
    log_variance = _variance_around(mean, choices, named).clamp_min(LEAST_SIGMA**2).log()
    return Prediction(mean, log_variance, _signs(reviewed).log(), _residues(reviewed, moduli, first_class).log())


def _signs(named: Named) -> Tensor:
    """Probabilities [n_masked, 3]."""
    from_heads = named.rest[:, None] * named.otherwise.sign_logits.softmax(-1) + 1e-9
    sign_of_named = NEGATIVE * (named.values < 0) + ZERO * (named.values == 0)
    return from_heads.scatter_add(1, sign_of_named, named.probabilities)


def _residues(named: Named, moduli: Tensor, first_class: Tensor) -> Tensor:
    """Probabilities [n_masked, sum of moduli]."""
    residues = named.rest[:, None] * named.otherwise.residue_log_probs.exp()
    # The choices that were too unlikely to be named are spread evenly.
    unlisted = (1 - named.probabilities.sum(-1) - named.rest).clamp_min(1e-6)
    residues += unlisted[:, None] / moduli.repeat_interleave(moduli)
    classes = named.values[..., None] % moduli + first_class  # [n_masked, named, moduli]
    weights = named.probabilities[..., None].expand_as(classes)
    return residues.scatter_add_(1, classes.flatten(1), weights.flatten(1))


def _size(values: Tensor) -> Tensor:
    return (1 + values.abs().float().log10()).where(values != 0, 0)


def _best_size(choices: Choices, named: Named) -> Tensor:
    """μ is the size with the most probability near it: a mean would fall between 0 and the other values."""
    n_masked, device = len(named.rest), named.rest.device
    small_sizes = torch.arange(1.05, 4, 0.1, device=device).expand(n_masked, -1)
    centres = torch.cat([_size(named.values), named.otherwise.mean[:, None], small_sizes], dim=-1)
    mass_near = _mass_below(centres + _TOLERANCE, choices, named) - _mass_below(centres - _TOLERANCE, choices, named)

    # Many sizes have about the same mass near them, and of those the likeliest is wanted.
    own_mass = torch.cat([named.probabilities, named.rest[:, None], torch.zeros_like(small_sizes)], dim=-1)
    best = (mass_near + _TIE_BREAK * own_mass).argmax(-1, keepdim=True)
    return centres.gather(1, best)[:, 0]


def _mass_below(edges: Tensor, choices: Choices, named: Named) -> Tensor:
    """For sizes [n_masked, edges]: the pointers' share from a histogram, and the heads' from a Laplace distribution."""
    weights = choices.log_probs.exp()
    bin_of_choice = (_size(choices.values) * _BINS_A_DECADE).long()
    histogram = weights.new_zeros(len(weights), _N_BINS - 1).scatter_add(1, bin_of_choice, weights)
    below_bin = functional.pad(histogram, (1, 0)).cumsum(-1)
    bin_of_edge = (edges * _BINS_A_DECADE).ceil().clamp(0, _N_BINS - 1).long()

    scale = (named.otherwise.log_variance.exp() / 2).sqrt()
    heads = Laplace(named.otherwise.mean[:, None], scale[:, None], validate_args=False)
    heads_below: Tensor = heads.cdf(edges)  # type: ignore[no-untyped-call]
    return below_bin.gather(1, bin_of_edge) + named.rest[:, None] * heads_below


def _variance_around(mean: Tensor, choices: Choices, named: Named) -> Tensor:
    of_pointers = (choices.log_probs.exp() * (_size(choices.values) - mean[:, None]).square()).sum(-1)
    of_heads = (named.otherwise.mean - mean).square() + named.otherwise.log_variance.exp()
    return of_pointers + named.rest * of_heads
