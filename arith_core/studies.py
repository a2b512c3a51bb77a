"""The studies by the names that `arith train` and sweep files give them. Each is imported only when asked for."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from arith_guess.errors import UserError, unknown_name

if TYPE_CHECKING:
    from arith_core.training import Config

PRESETS = {
    "modular": "modular.ModularConfig",
    "lwe": "modular.LweConfig",
    "strings": "modular.StringsConfig",
    "coupling": "coupling.CouplingConfig",
    "parity": "coupling.ParityConfig",
    "multiplication": "coupling.MultiplicationConfig",
    "addition": "coupling.AdditionConfig",
    "relative": "coupling.RelativeConfig",
    "learn": "coupling.LearnConfig",
    "sequences": "sequences.SequencesConfig",
    "ranker": "sequences.RankerConfig",
}


def preset_class(preset: str) -> "type[Config]":
    """`preset` may also be the import path of a user's class."""
    if ":" in preset:
        return _own_class(preset)
    if preset not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    module, _, name = PRESETS[preset].partition(".")
    study: type[Config] = getattr(importlib.import_module(f"arith_core.{module}"), name)
    return study


def _own_class(path: str) -> "type[Config]":
    from arith_core.training import Config
    from arith_core.training.plugins import import_object

    found = import_object(path)
    if not (isinstance(found, type) and issubclass(found, Config)):
        raise UserError(f"{path} is no subclass of arith_core.training.Config")
    return found


def preset_config(preset: "str | type[Config]", values: Mapping[str, Any]) -> "Config":
    """`values` holds settings, and perhaps `scale`."""
    study, settings = preset_class(preset) if isinstance(preset, str) else preset, dict(values)
    if not hasattr(study, "scales"):
        return study(**settings)
    return study.at(str(settings.pop("scale", "laptop")), **settings)
