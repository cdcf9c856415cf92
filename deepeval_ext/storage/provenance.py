"""What a run ran on: the commit and the versions."""

import os
import platform
from functools import cache
from importlib import metadata
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired  # by name, so that a test's mock does not reach them
from typing import Any


def provenance(project: Path) -> dict[str, Any]:
    # Looking for the checkout here saves a process where there is none.
    in_checkout = "GIT_DIR" in os.environ or any(os.path.exists(f / ".git") for f in (project, *project.parents))
    git = _git(project) if in_checkout else None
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
        with Popen(command, cwd=project, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL) as git:
            try:
                lines = git.communicate(timeout=10)[0].decode("utf-8", "replace").splitlines()
            finally:
                git.kill()
    except (OSError, TimeoutExpired):
        return None
    header = dict(line.split(" ", 2)[1:] for line in lines if line.startswith("# "))
    if header.get("branch.oid", "(initial)") == "(initial)":
        return None
    # GitHub Actions checks a pull request out as a detached merge commit, and names its branch in this variable.
    name = os.environ.get("GITHUB_HEAD_REF") if header["branch.head"] == "(detached)" else header["branch.head"]
    is_dirty = any(not line.startswith("# ") for line in lines)
    return {"commit": header["branch.oid"], **({"branch": name} if name else {}), "dirty": is_dirty}
