"""A check is one metric, as configured, on one case: what is followed across repeats and from run to run."""

from collections.abc import Iterable
from statistics import fmean

from deepeval_ext.analysis.matching import Clue, Strength, match, unpaired
from deepeval_ext.results.case import Case, MetricResult

UNNAMED = frozenset({"Base Metric", "Base Conversational Metric", "Base Multimodal Metric"})
# These params say how a metric judges. The others say what it looks for.
_SETTINGS = frozenset({"threshold", "model", "strict_mode", "async_mode", "verbose_mode", "include_reason", "flaky"})


class Check:
    __slots__ = ("first", "name", "passed", "place", "results", "score", "wavers")

    def __init__(self, place: str, result: MetricResult) -> None:
        self.place = place
        self.name = result.name
        self.first = result
        self.results = [result]
        self.wavers = False  # whether its repeats disagree
        # The share of results that passed and their mean score. An error is no pass, and has no score.
        self.passed: float | None = result.success if result.error is None else 0
        self.score = result.score if result.error is None else None

    def absorb(self, others: Iterable["Check"]) -> None:
        checks = [self, *others]
        self.results = [result for check in checks for result in check.results]
        singles = [Check(self.place, result) for result in self.results]
        self.passed = _mean(single.passed for single in singles)
        self.score = _mean(single.score for single in singles)

    @property
    def subject(self) -> str:
        """What the metric looks for, in a form that can be compared."""
        return repr(sorted(item for item in self.first.params.items() if item[0] not in _SETTINGS))

    @property
    def configuration(self) -> str:
        return repr(sorted(self.first.params.items()))


def checks_of(repeats: list[Case]) -> list[Check]:
    """The checks of one case, each holding the results of all its repeats."""
    checks = _checks_of_one(repeats[0])
    if len(repeats) == 1:
        return checks
    again: dict[Check, list[Check]] = {}
    for case in repeats[1:]:
        theirs = _checks_of_one(case)
        pairs = pair_checks(checks, theirs)
        for check, repeat in pairs:
            again.setdefault(check, []).append(repeat)
        checks += unpaired(checks, theirs, pairs)[1]
    for check, others in again.items():
        check.wavers = any((other.passed, other.score) != (check.passed, check.score) for other in others)
        check.absorb(others)
    return checks


def _checks_of_one(case: Case) -> list[Check]:
    checks = [Check(place, result) for place, result in case.results()]
    if case.trace is None:
        return checks
    # An agent may take a step any number of times, so all the results of one step's metric are one check.
    steps: dict[object, list[Check]] = {}
    for check in checks:
        steps.setdefault((check.place, check.name, check.configuration) if check.place else check, []).append(check)
    for first, *others in steps.values():
        first.absorb(others)
    return [first for first, *_ in steps.values()]


_CLUES: list[Clue[Check]] = [
    Clue(lambda check: check.place, Strength.IDENTITY),
    Clue(lambda check: None if check.name in UNNAMED else check.name, Strength.IDENTITY),
    Clue(lambda check: check.name),
    Clue(lambda check: check.subject),
    Clue(lambda check: check.first.evaluation_model),
    Clue(lambda check: check.first.threshold),
    Clue(lambda check: check.configuration),
]


def pair_checks(before: list[Check], after: list[Check]) -> list[tuple[Check, Check]]:
    in_order = list(zip(before, after, strict=False))
    if len(before) == len(after) and all(_line_up(old, new) for old, new in in_order):
        return in_order
    return match(before, after, _CLUES)


def _line_up(old: Check, new: Check) -> bool:
    if old.place != new.place:
        return False
    if old.name in UNNAMED or new.name in UNNAMED:
        return True
    return old.name == new.name and old.first.params == new.first.params


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
