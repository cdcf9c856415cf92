"""Which of a folder's earlier runs is fit to be the baseline."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from deepeval_ext.analysis.cases import group_repeats
from deepeval_ext.analysis.history import coverage, is_subset
from deepeval_ext.results.run import Run

Flaw = Literal["interrupted", "subset"]


class Baseline(NamedTuple):
    path: Path
    run: Run
    passed_over: dict[Path, Flaw]
    """The later runs that were not fit."""


def choose_baseline(earlier: Iterable[tuple[Path, Run]], run: Run) -> Baseline | None:
    """The first of `earlier`, which comes latest first, that is whole. It reads no further than it must."""
    wanted = coverage(group_repeats(run))
    flaws: dict[Path, Flaw] = {}
    best, covered = None, coverage([])
    for path, candidate in earlier:
        if candidate.info.status == "interrupted":
            flaws[path] = "interrupted"
            continue
        cases = coverage(group_repeats(candidate))
        if best is None or is_subset(covered, cases, wanted):
            best, covered = Baseline(path, candidate, dict(flaws)), cases
        if wanted <= covered:
            break
        flaws[path] = "subset"
    return best
