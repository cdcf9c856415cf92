"""Which of a folder's earlier runs is the baseline."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from deepeval_ext.analysis.pairing.cases import group_repeats
from deepeval_ext.analysis.summaries.trend import coverage, is_subset
from deepeval_ext.results.run import SavedRun

ReasonPassedOver = Literal["interrupted", "subset"]


class Baseline(NamedTuple):
    path: Path
    run: SavedRun
    passed_over: dict[Path, ReasonPassedOver]
    """The later runs that were not chosen, each with the reason."""


def choose_baseline(earlier: Iterable[tuple[Path, SavedRun]], run: SavedRun) -> Baseline | None:
    """The first of `earlier`, which comes latest first, that is whole. It reads no further than it must."""
    wanted = coverage(group_repeats(run))
    passed_over: dict[Path, ReasonPassedOver] = {}
    best, covered = None, coverage([])
    for path, candidate in earlier:
        if candidate.info.status == "interrupted":
            passed_over[path] = "interrupted"
            continue
        cases = coverage(group_repeats(candidate))
        if best is None or is_subset(covered, cases, wanted):
            best, covered = Baseline(path, candidate, dict(passed_over)), cases
        if wanted <= covered:
            break
        passed_over[path] = "subset"
    return best
