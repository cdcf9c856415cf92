"""What a run ran on: the commit and the versions."""

import platform
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any


def provenance(project: Path) -> dict[str, Any]:
    git = _git(project)
    return {**({"git": git} if git else {}), "versions": versions()}


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: version(name) for name in ("deepeval", "deepeval-ext")}}


def version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


def _git(project: Path) -> dict[str, Any] | None:
    # Untracked files do not count, or the results folder would make every second run dirty.
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        done = subprocess.run(command, cwd=project, stdin=subprocess.DEVNULL, capture_output=True, timeout=10)
    except (OSError, subprocess.TimeoutExpired):
        return None
    lines = done.stdout.decode("utf-8", "replace").splitlines()
    header = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# "))
    if header.get("branch.oid", "(initial)") == "(initial)":
        return None
    branch = {} if header["branch.head"] == "(detached)" else {"branch": header["branch.head"]}
    return {"commit": header["branch.oid"], **branch, "dirty": any(not line.startswith("# ") for line in lines)}
