"""Residues as points on the unit circle, and the loss that keeps outputs near it."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

_LEAST_RADIUS_SQUARED = 1e-8  # keeps 1/r² finite at the origin


def encode_angle(values: ArrayLike, q: int) -> NDArray[np.float32]:
    """t becomes (cos 2πt/q, sin 2πt/q), on a new last axis."""
    angles = 2 * np.pi * (np.asarray(values) / q)
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).astype(np.float32)


def turns_of(points: ArrayLike) -> NDArray[np.float64]:
    """Each point's angle, in turns from −1/2 to 1/2."""
    x, y = np.moveaxis(np.asarray(points, dtype=np.float64), -1, 0)
    turns = np.arctan2(y, x) / (2 * np.pi)
    # A diverged network gives NaN. It decodes as 0 here, and the training loop reports it.
    return np.asarray(np.nan_to_num(turns))


def decode_angle(points: ArrayLike, q: int) -> NDArray[np.int64]:
    """The residue whose angle is nearest to each point's. The radius is ignored."""
    residues: NDArray[np.int64] = np.rint(turns_of(points) * q).astype(np.int64) % q
    return residues


def point_losses(output: Tensor, target: Tensor, alpha: float) -> Tensor:
    """The loss of each point: [..., 2] to [...]."""
    radius_squared = output.square().sum(-1).clamp_min(_LEAST_RADIUS_SQUARED)
    squared_distance = (output - target).square().sum(-1)
    return squared_distance + alpha * (radius_squared + 1 / radius_squared)


def regularised_loss(output: Tensor, target: Tensor, alpha: float) -> Tensor:
    """Squared distance, plus α(r² + 1/r²), which pushes outputs away from the origin."""
    return point_losses(output, target, alpha).mean()
