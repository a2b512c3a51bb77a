"""The trained networks that install with the package. They are shared: copy one before you change it."""

from functools import cache
from typing import Literal, cast

from arith_core.coupling.config import CouplingConfig
from arith_core.coupling.model import ScratchpadModel
from arith_core.coupling.relative.config import RelativeConfig
from arith_core.coupling.relative.model import WindowModel
from arith_core.errors import unknown_name
from arith_core.training.store import load_shipped

_FOLDERS = {"sum": "adder", "product": "multiplier"}


@cache
def shipped_model(operation: Literal["sum", "product"]) -> WindowModel:
    """The windowed network behind `calculate`."""
    if operation not in _FOLDERS:
        raise unknown_name("operation", operation, _FOLDERS)
    return cast(WindowModel, load_shipped(_FOLDERS[operation], RelativeConfig))


@cache
def shipped_decoder() -> ScratchpadModel:
    """The paper's method for addition: seed 0 of the recorded runs."""
    return cast(ScratchpadModel, load_shipped("coupling", CouplingConfig))
