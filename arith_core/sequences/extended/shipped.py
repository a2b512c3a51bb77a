"""The trained networks that install with the package. They are shared: copy one before you change it."""

from functools import cache
from typing import cast

from arith_core.errors import UserError
from arith_core.sequences.extended.study import SequencesConfig
from arith_core.sequences.model import Encoder
from arith_core.training.store import load_shipped, shipped_config

_WITH_REVIEW = "reviewed"
_WITHOUT_REVIEW = "sequences"  # the other was trained on from it, and stored rankers may name it


def shipped_network() -> Encoder:
    """The extended IntSeqBERT behind `next_terms`."""
    return _network_in(_WITH_REVIEW)


def shipped_key() -> str:
    return shipped_config(_WITH_REVIEW, SequencesConfig).key


def network_with_key(key: str) -> Encoder:
    folders = {shipped_config(folder, SequencesConfig).key: folder for folder in (_WITH_REVIEW, _WITHOUT_REVIEW)}
    if key not in folders:
        raise UserError(f"this config is for the network {key}, but the shipped ones are {' and '.join(folders)}")
    return _network_in(folders[key])


@cache
def _network_in(folder: str) -> Encoder:
    return cast(Encoder, load_shipped(folder, SequencesConfig))
