"""The windowed networks that install with the package. They are shared: copy one before you change it."""

from functools import cache
from typing import Literal, cast

from arith_core.coupling.relative.model import WindowModel
from arith_core.coupling.relative.study import RelativeConfig
from arith_core.errors import unknown_name
from arith_core.training.store import load_shipped

_FOLDERS = {"sum": "adder", "product": "multiplier"}


@cache
def shipped_model(operation: Literal["sum", "product"]) -> WindowModel:
    """The windowed network behind `calculate`."""
    if operation not in _FOLDERS:
        raise unknown_name("operation", operation, _FOLDERS)
    return cast(WindowModel, load_shipped(_FOLDERS[operation], RelativeConfig))
