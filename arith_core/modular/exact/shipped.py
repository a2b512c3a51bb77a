"""The trained adder that installs with the package."""

from functools import cache

from arith_core.modular.exact.study import ModularConfig
from arith_core.modular.exact.vernier import VOTES, Vernier
from arith_core.training.store import load_shipped, shipped_config


@cache
def shipped_vernier() -> Vernier:
    """The shipped network, which adds up to 16 terms mod any q, set up as `calculate` uses it."""
    n_terms = shipped_config("modular", ModularConfig).n_terms
    return Vernier(load_shipped("modular", ModularConfig), n_terms, votes=VOTES)
