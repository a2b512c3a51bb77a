"""A digest of the user's own code behind a config: its classes and plug-ins, and all that they refer to.

It is taken from the compiled code, which exists for a notebook's cell too. That holds no comments, and docstrings
and the names of local variables are left out.
"""

import dis
import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np
import torch

from arith_core.training.identity.source import PACKAGE

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"  # compiled code differs between these
_LIBRARY_FOLDERS = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), f"{PACKAGE}/")
_PLAIN = (bool, int, float, complex, str, bytes, range, type(None), np.generic)
_CHANGES_A_CONTAINER = {"append", "add", "extend", "update", "setdefault", "pop", "clear", "STORE_SUBSCR"}
_BOOKKEEPING = ("model_", "_abc_", "scales")


def own_code_digest(roots: Sequence[Any]) -> str:
    words = _Reader(roots).words(list(roots))
    return hashlib.sha256("\n".join(words).encode(errors="backslashreplace")).hexdigest()[:16]


class _Reader:
    def __init__(self, roots: Sequence[Any]) -> None:
        # A user's package counts as their own even if it is installed among the libraries.
        self.own_packages = {_package_of(root) for root in roots} - {PACKAGE.name, "torch", "functools"}
        self.seen: dict[int, Any] = {}  # it keeps each object alive, so that no id is used twice

    def words(self, thing: Any) -> Iterator[str]:
        if isinstance(thing, _PLAIN):
            yield repr(thing)
        elif id(thing) not in self.seen:
            self.seen[id(thing)] = thing
            yield from self._parts(thing)

    def _parts(self, thing: Any) -> Iterator[str]:
        match thing:
            case list() | tuple():
                yield f"{len(thing)} items"
                for item in thing:
                    yield from self.words(item)
            case set() | frozenset():
                yield from sorted(" ".join(self.words(item)) for item in thing)
            case dict():
                yield from self.words([list(pair) for pair in thing.items()])
            case np.ndarray() | torch.Tensor():
                yield repr(thing.tolist())
            case functools.partial():
                yield from self.words([thing.func, thing.args, thing.keywords])
            case property():
                yield from self.words(thing.fget)
            case functools.cached_property():
                yield from self.words(thing.func)
            case MethodType():
                yield from self.words([thing.__func__, thing.__self__])
            case FunctionType() if self._is_own(thing) and not hasattr(thing, "__wrapped__"):
                yield from self._function(thing)
            case type() if self._is_own(thing):
                yield from self._class(thing)
            case ModuleType():
                yield thing.__name__
            case _:
                yield from self._other(thing)

    def _other(self, thing: Any) -> Iterator[str]:
        if wrapped := getattr(thing, "__wrapped__", None):
            # A decorated function: a static or class method, a cache, or a wrapper of the user's own.
            yield from self.words(wrapped)
            if isinstance(thing, FunctionType) and self._is_own_module(thing.__globals__.get("__name__")):
                yield from self._function(thing)
        elif self._is_own(type(thing)):
            yield from self.words([type(thing), getattr(thing, "__dict__", None)])
        else:
            yield getattr(thing, "__name__", type(thing).__name__)

    def _class(self, cls: type) -> Iterator[str]:
        yield from self.words(cls.__bases__)
        for name, member in sorted(vars(cls).items()):
            is_data_of_python = name.startswith("__") and not isinstance(member, FunctionType)
            if not (is_data_of_python or name.startswith((*_BOOKKEEPING, "__annotate"))):
                yield name
                yield from self.words(member)

    def _function(self, function: FunctionType) -> Iterator[str]:
        instructions = list(_instructions(function.__code__))
        for instruction in instructions:
            yield instruction.opname
            if instruction.opcode in dis.hasconst and not isinstance(instruction.argval, CodeType):
                yield from self.words(instruction.argval)
            elif instruction.opcode in dis.hasname:
                yield instruction.argval
            elif instruction.opcode not in dis.hasconst:
                yield str(instruction.arg)
        yield from self.words([function.__defaults__, function.__kwdefaults__])
        yield from self.words(self._referred_to(function, instructions))

    def _referred_to(self, function: FunctionType, instructions: Sequence[dis.Instruction]) -> list[Any]:
        names = list(dict.fromkeys(one.argval for one in instructions if one.opcode in dis.hasname))
        outside: Mapping[str, Any] = inspect.getclosurevars(function).nonlocals
        read = {one.argval for one in instructions if one.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        values = {name: function.__globals__[name] for name in names if name in read & function.__globals__.keys()}
        values |= outside

        # What the function itself changes is a counter or a cache, and no part of the experiment.
        for instruction in instructions:
            if instruction.opname in ("STORE_GLOBAL", "STORE_DEREF"):
                values.pop(instruction.argval, None)
        if _CHANGES_A_CONTAINER & {*names, *(one.opname for one in instructions)}:
            values = {name: value for name, value in values.items() if not isinstance(value, list | dict | set)}

        imported = [sys.modules.get(one.argval) for one in instructions if one.opname == "IMPORT_NAME"]
        modules = [one for one in [*values.values(), *imported] if isinstance(one, ModuleType) and self._is_own(one)]
        return [*values.values(), *(vars(module)[name] for module in modules for name in names if name in vars(module))]

    def _is_own(self, thing: Any) -> bool:
        return self._is_own_module(thing.__name__ if isinstance(thing, ModuleType) else thing.__module__)

    def _is_own_module(self, name: str | None) -> bool:
        package = str(name).partition(".")[0]
        if package in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(package), "__file__", None)
        return package in self.own_packages or not str(file).startswith(_LIBRARY_FOLDERS)


def _package_of(thing: Any) -> str:
    return str(getattr(thing, "__module__", "")).partition(".")[0]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and comprehensions inside."""
    for instruction in dis.get_instructions(code):
        if instruction.opname != "NOP":
            yield instruction
        if isinstance(instruction.argval, CodeType):
            yield from _instructions(instruction.argval)
