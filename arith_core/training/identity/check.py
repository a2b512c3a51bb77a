"""Would the present code train the run that was stored?"""

import hashlib
import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from arith_core._files import write_text
from arith_core._locations import cache_dir
from arith_core.training.config import Config
from arith_core.training.identity.own_code import PYTHON, own_code_digest
from arith_core.training.identity.probe import Probe, take_probe
from arith_core.training.identity.source import source_digest, study_package

Identity = dict[str, Any]  # as a record or a checkpoint keeps it


class Present:
    """The identity that a config has now. Each part is worked out only if it is needed."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.source = source_digest(study_package(type(config)))
        self.own_code = own_code_digest(own) if (own := config.own_code()) else None

    def identity(self) -> Identity:
        identity: Identity = {"source": self.source, "probe": self.probe}
        if self.own_code is None:
            return identity
        # Code that draws from a generator of its own gives another probe every time, which says nothing.
        repeats = take_probe(self.config.probe_config()).agrees_with(self.probe)
        return identity | {"own_code": self.own_code, "python": PYTHON, "probe": self.probe if repeats else None}

    def matches(self, stored: Identity | None) -> bool:
        """The first release kept no identity, and its runs stay valid."""
        if not stored:
            return True
        if ("own_code" in stored) != (self.own_code is not None):
            return False
        if self.own_code is not None:
            # Even with the same code the probe is needed, since that code may read a file.
            if stored["python"] == PYTHON and stored["own_code"] != self.own_code:
                return False
        elif self.source is not None and stored.get("source") == self.source:
            return True
        return stored.get("probe") is None or self.probe.agrees_with(Probe(*stored["probe"]))

    @cached_property
    def probe(self) -> Probe:
        config = self.config.probe_config()
        if self.own_code is not None or self.source is None:
            return take_probe(config)
        path = _remembered(config, self.source)
        with suppress(OSError, ValueError, TypeError):
            return Probe(*json.loads(path.read_bytes()))
        probe = take_probe(config)
        with suppress(OSError):  # a full or read-only disk only costs time
            write_text(path, json.dumps(probe))
        return probe


def _remembered(config: Config, source: str) -> Path:
    name = hashlib.sha256(f"{config.model_dump_json()} {config.study} {source}".encode()).hexdigest()[:24]
    return cache_dir() / "probes" / f"{name}.json"
