"""Named settings: what is wrong with them, and how they differ."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from pydantic import ValidationError

from arith_core.errors import UserError, unknown_name

# For a notebook's parameter. papermill does not see one whose annotation holds a quote, so the names stand here.
Scale = Literal["smoke", "quick", "laptop", "full", "headline", "paper_small", "paper_middle", "paper"]


def explain(error: ValidationError, known: Iterable[str], kind: str) -> UserError:
    """`kind` says what a field is to the user, such as "modular setting"."""
    problems: dict[str, str] = {}
    for found in error.errors():
        name = str(found["loc"][0]) if found["loc"] else ""
        message = found["msg"].removeprefix("Value error, ").replace("Input should", "should")
        if found["type"] == "extra_forbidden":
            # A misspelling also leaves the real name missing; the first is the cause.
            return unknown_name(kind, name, known)
        if isinstance(cause := found.get("ctx", {}).get("error"), UserError) and name:
            return UserError(f"{kind} {name}: {cause}")  # such as a plug-in that cannot be imported
        if found["type"] == "missing":
            message = f"{kind} {name} is missing"
        elif name:
            message = f"{kind} {name}: {found['input']!r:.60} {message}"
        problems.setdefault(name, message)
    return UserError("; ".join(problems.values()))


def varying_settings(settings: Sequence[Mapping[str, object]]) -> list[str]:
    """The names whose values are not the same everywhere."""
    names = dict.fromkeys(name for one in settings for name in one)
    return [name for name in names if any(one.get(name) != settings[0].get(name) for one in settings)]
