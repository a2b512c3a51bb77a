"""A user's function or class as the value of a setting: given as itself, or by an import path such as `mine:loss`."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic_core import CoreSchema, core_schema

from arith_core.errors import UserError


def import_object(path: str) -> Any:
    """The current folder is searched too, as `python script.py` would. The `arith` command alone does not."""
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise UserError(f"cannot import {path!r}: {type(error).__name__}: {error}") from None


class Plugin:
    """A stored config holds its name only. The run's identity covers its code."""

    def __init__(self, name: str, target: Callable[..., Any]) -> None:
        self.name, self.target = name, target

    def __call__(self, *arguments: Any, **offered: Any) -> Any:
        """Of the `offered` keywords, it gets those that it names."""
        wanted = inspect.signature(self.target).parameters if offered else {}
        return self.target(*arguments, **{name: value for name, value in offered.items() if name in wanted})

    def __repr__(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plugin) and other.target is self.target

    def __hash__(self) -> int:
        return id(self.target)

    @classmethod
    def of(cls, value: Any) -> "Plugin":
        if isinstance(value, Plugin):
            return value
        target = import_object(value) if isinstance(value, str) and ":" in value else value
        if not callable(target):
            raise ValueError("should be a function, a class, or an import path such as module:name")
        named = target if hasattr(target, "__qualname__") else type(target)
        return cls(f"{named.__module__}:{named.__qualname__}" if target is value else value, target)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        def dump(value: Any, info: Any) -> Any:
            # In a union, this is also asked about the other members' values.
            return value.name if isinstance(value, Plugin) and info.mode_is_json() else value

        serialization = core_schema.plain_serializer_function_ser_schema(dump, info_arg=True)
        return core_schema.no_info_plain_validator_function(cls.of, serialization=serialization)
