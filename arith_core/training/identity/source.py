"""A digest of the package's files that can change how a study trains."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2]
STUDY_PACKAGES = ("modular", "coupling", "sequences")
_SHARED = ("nn", "training")


def _files() -> list[Path]:
    return sorted(path for folder in (*_SHARED, *STUDY_PACKAGES) for path in (PACKAGE / folder).rglob("*.py"))


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        digest.update(path.read_bytes().replace(b"\r\n", b"\n"))  # git may check out either line end
    return digest.hexdigest()[:16]


def _times(files: list[Path]) -> list[int]:
    return [path.stat().st_mtime_ns if path.exists() else 0 for path in files]


# Read at import, since a process goes on running the code that it imported.
_FILES = _files()
_TIMES = _times(_FILES)
_DIGESTS = {
    name: _digest([path for path in _FILES if path.relative_to(PACKAGE).parts[0] in (*_SHARED, name)])
    for name in (*STUDY_PACKAGES, "")
}


def study_package(config_class: type) -> str:
    """Such as "modular"; empty for a user's study that builds on none of ours."""
    for base in config_class.__mro__:
        top, _, rest = base.__module__.partition(".")
        if top == PACKAGE.name and (name := rest.partition(".")[0]) in STUDY_PACKAGES:
            return name
    return ""


def source_digest(package: str) -> str | None:
    """None if a file has changed since the import: then nobody knows which version is running."""
    return _DIGESTS[package] if _times(_FILES) == _TIMES else None
