"""The trained network that installs with the package. It is shared: copy it before you change it."""

from functools import cache
from typing import cast

from arith_core.sequences.extended.study import SequencesConfig
from arith_core.sequences.model import Encoder
from arith_core.training.store import load_shipped


@cache
def shipped_network() -> Encoder:
    """The extended IntSeqBERT behind `next_terms`."""
    return cast(Encoder, load_shipped("sequences", SequencesConfig))
