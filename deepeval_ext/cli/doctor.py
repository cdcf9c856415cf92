"""`deepeval-ext doctor`: versions, the state of each patch, and where results will go."""

from contextlib import suppress
from importlib import import_module
from pathlib import Path

from deepeval_ext.lifecycle import status
from deepeval_ext.live.runs.destinations import destination
from deepeval_ext.notices import take_warnings
from deepeval_ext.patches import discover
from deepeval_ext.storage.folders import SaveError
from deepeval_ext.storage.provenance import version, versions

PINS = ("2.0.9", "2.9.7", "3.9.7", "3.9.9", "4.3.1", "4.3.7")


def diagnose() -> int:
    """Print the report, and return the exit status: 1 if something is wrong."""
    print("Versions")
    libraries = {name: version(name) for name in ("wrapt", "pydantic", "pytest", "langchain-core")}
    for name, number in (versions() | libraries).items():
        untested = f" (tested with {', '.join(PINS)})" if name == "deepeval" and number not in PINS else ""
        print(f"  {name:<18} {number}{untested}")
    try:
        import_module("deepeval")
    except Exception as error:
        problems = [f"`import deepeval` fails. {type(error).__name__}: {error}"]
    else:
        problems = _check_patches() + _check_folders()
    print("", *(f"Problem: {problem}" for problem in problems or ()), sep="\n")
    if not problems:
        print("No problems found.")
    return 1 if problems else 0


def _check_patches() -> list[str]:
    seams = (seam for patch in discover() for seam in patch.seams)
    for within in {seam.within for seam in seams if seam.deferred and seam.is_in_this_release}:
        with suppress(ImportError):  # it needs a library that this project does without
            import_module(f"deepeval.{within}")
    print("\nPatches")
    for patch in status():
        print(f"  {patch.name:<18} {patch.state:<12} {patch.reason or patch.purpose}")
    required = {patch.name for patch in discover() if patch.required}
    return [
        f"the {patch.name} patch is {patch.state} ({patch.reason})"
        for patch in status()
        if patch.state in ("partial", "unavailable") or (patch.state == "off" and patch.name in required)
    ]


def _check_folders() -> list[str]:
    where = destination(Path.cwd())
    nowhere = "none (DEEPEVAL_FILE_SYSTEM=READ_ONLY)"
    print("\nResults")
    print(f"  {'run files':<18} {where.folder or nowhere}")
    print(f"  {'journals, cache':<18} {nowhere if where.read_only else where.home.path}")
    try:
        where.usable()
    except SaveError as error:
        return [str(error)]
    return take_warnings()
