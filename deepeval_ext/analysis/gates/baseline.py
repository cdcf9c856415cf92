"""Which of a folder's earlier runs is the baseline."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from deepeval_ext.results.identity import group_repeats, includes, pair_cases
from deepeval_ext.results.run import SavedRun

ReasonPassedOver = Literal["interrupted", "subset", "fewer_cases"]


class Baseline(NamedTuple):
    path: Path
    run: SavedRun
    passed_over: dict[Path, ReasonPassedOver]
    """The later runs that were not chosen, each with the reason."""


def choose_baseline(earlier: Iterable[tuple[Path, SavedRun]], run: SavedRun) -> Baseline | None:
    """The latest complete run that chose all of this one's tests. `earlier` is latest first, and is read lazily.

    Where that was not recorded, it is the latest of those that have the most of this one's cases.
    """
    cases = group_repeats(run)
    passed_over: dict[Path, ReasonPassedOver] = {}
    best, most = None, -1
    for path, candidate in earlier:
        if candidate.info.status == "interrupted":
            passed_over[path] = "interrupted"
            continue
        theirs, ours = candidate.info.selection, run.info.selection
        has_all_tests = theirs and ours and includes(theirs, ours)
        shared = len(pair_cases(group_repeats(candidate), cases))
        if shared > most or (has_all_tests and shared == most):
            best, most = Baseline(path, candidate, dict(passed_over)), shared
        if has_all_tests or shared == len(cases):
            break
        passed_over[path] = "subset" if theirs and ours else "fewer_cases"
    return best
