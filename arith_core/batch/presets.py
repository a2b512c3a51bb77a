"""The studies by the names that `arith train` and sweep files give them. Each is imported only when asked for."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from arith_core.errors import unknown_name

if TYPE_CHECKING:
    from arith_core.training import Config

PRESETS = {
    "modular": "modular.ModularConfig",
    "lwe": "modular.LweConfig",
    "strings": "modular.StringsConfig",
    "coupling": "coupling.CouplingConfig",
    "parity": "coupling.ParityConfig",
    "multiplication": "coupling.MultiplicationConfig",
    "relative": "coupling.RelativeConfig",
    "sequences": "sequences.SequencesConfig",
    "ranker": "sequences.RankerConfig",
}


def preset_class(preset: str) -> "type[Config]":
    if preset not in PRESETS:
        raise unknown_name("preset", preset, PRESETS)
    module, _, name = PRESETS[preset].partition(".")
    study: type[Config] = getattr(importlib.import_module(f"arith_core.{module}"), name)
    return study


def preset_config(preset: str, values: Mapping[str, Any]) -> "Config":
    """`values` holds settings, and perhaps `scale`."""
    return preset_class(preset).at(
        str(values.get("scale", "laptop")), **{name: value for name, value in values.items() if name != "scale"}
    )
