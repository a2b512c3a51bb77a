"""The trained decoder that installs with the package. It is shared: copy it before you change it."""

from functools import cache
from typing import cast

from arith_core.coupling.farther.study import CouplingConfig
from arith_core.coupling.model import ScratchpadModel
from arith_core.training.store import load_shipped


@cache
def shipped_decoder() -> ScratchpadModel:
    """The paper's method for addition at `laptop` scale: seed 0 of the recorded runs."""
    return cast(ScratchpadModel, load_shipped("coupling", CouplingConfig))
