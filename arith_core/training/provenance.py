"""Which code made a run: its commit, and whether any file differed from that commit."""

import subprocess
from functools import cache
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[2]


class CodeVersion(NamedTuple):
    """Both are None where the package is not run from a git checkout."""

    commit: str | None = None
    clean: bool | None = None

    def continuing(self, earlier: "CodeVersion") -> "CodeVersion":
        """The version of a run that `earlier` code began. No single commit made it unless the two agree."""
        if self.commit is None or self == earlier:
            return self
        return CodeVersion(self.commit, clean=False)


@cache
def code_version(checkout: Path = CHECKOUT) -> CodeVersion:
    """Asked once, because a process goes on running the code that it imported."""
    # Without this test, a package installed inside the user's own repository would report that one's commit.
    if not (checkout / ".git").exists():
        return CodeVersion()
    try:
        commit = _git(checkout, "rev-parse", "HEAD")
        # A sweep adds records as it goes, and they change no result.
        changes = _git(checkout, "status", "--porcelain", "--", ".", ":!papermill_runs/recorded")
    except (OSError, subprocess.CalledProcessError):
        return CodeVersion()
    return CodeVersion(commit, clean=not changes)


def _git(checkout: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(checkout), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
