"""Which cases of a run are repeats of each other, and which cases of two runs are the same."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from functools import cached_property
from string import digits

from deepeval_ext.analysis.checks import checks_of
from deepeval_ext.analysis.matching import Clue, Strength, match
from deepeval_ext.results.case import Case
from deepeval_ext.results.run import Run

# pytest-repeat ends an ID with "2-3", for the second of three. pytest-xdist may add "@group".
_REPEAT = re.compile(r"[-\[](\d{1,6})-(\d{1,6})\](?:@[^\]]*)?$")
_FIRST_POSITION = re.compile(r"(\w*[^\W\d])?0")


class RepeatedCase:
    """A case with all its repeats; most have one."""

    __slots__ = ("checks", "first", "repeats")

    def __init__(self, repeats: list[Case]) -> None:
        self.repeats = repeats
        self.first = repeats[0]
        self.checks = checks_of(repeats)

    @property
    def test(self) -> str | None:
        """The pytest node ID without its `[…]`."""
        if self.first.pytest is None:
            return None
        file, _, item = self.first.pytest.node_id.partition("::")
        return f"{file}::{item.partition('[')[0].partition('@')[0]}"

    @property
    def name(self) -> str | None:
        """The name that the user, or pytest, gave the case."""
        name = self.first.given_name
        named_by_pytest = self.first.pytest is None or self.first.pytest.node_id.endswith(f"::{name}")
        return self._without_repeat(name) if name and named_by_pytest else name

    @property
    def node_id(self) -> str | None:
        return self._without_repeat(self.first.pytest.node_id) if self.first.pytest else None

    def _without_repeat(self, text: str) -> str:
        repeated = len(self.repeats) > 1 or (self.first.pytest and self.first.pytest.repeat)
        return _strip_repeat(text) if repeated else text


def group_repeats(run: Run) -> list[RepeatedCase]:
    cases = run.cases
    stock_repeats = _stock_repeats(cases) if run.schema_version is None else set()
    groups: dict[Hashable, list[Case]] = {}
    seen = Counter[Hashable]()
    for case in cases:
        key: Hashable = id(case)
        if (case.pytest and case.pytest.repeat) or key in stock_repeats:
            test = case.pytest.node_id if case.pytest else case.name or ""
            content = (_strip_repeat(case.given_name or ""), _input(case), case.expected_output)
            seen[test, content] += 1  # one test may measure several like cases, each of which has its own repeats
            key = (_strip_repeat(test), content, seen[test, content])
        groups.setdefault(key, []).append(case)
    return [RepeatedCase(repeats) for repeats in groups.values()]


def _stock_repeats(cases: list[Case]) -> set[int]:
    """Stock does not mark repeats, but their names give them away: all of `[1-3]`, `[2-3]` and `[3-3]` are there."""
    series: dict[tuple[str, Hashable, int], list[tuple[int, Case]]] = defaultdict(list)
    for case in cases:
        if case.name and (suffix := _REPEAT.search(case.name)):
            series[_strip_repeat(case.name), _input(case), int(suffix[2])].append((int(suffix[1]), case))
    return {
        id(case)
        for (_, _, total), members in series.items()
        if 1 < total <= len(members) and {number for number, _ in members} == set(range(1, total + 1))
        for _, case in members
    }


def _strip_repeat(text: str) -> str:
    return _REPEAT.sub(lambda suffix: "]" if suffix[0][0] == "-" else "", text)


def _input(case: Case) -> Hashable:
    return tuple(case.said_by("user")) if case.turns else case.input or ""


def pair_cases(before: list[RepeatedCase], after: list[RepeatedCase]) -> list[tuple[RepeatedCase, RepeatedCase]]:
    """The cases that two runs have in common, in the order of `after`."""
    ids = _ParameterIds([*before, *after])
    clues: list[Clue[RepeatedCase]] = [
        Clue(lambda case: _input(case.first), Strength.IDENTITY),
        Clue(lambda case: case.test, Strength.IDENTITY),
        Clue(lambda case: ids.without_positions(case.name), Strength.NAME),
        Clue(lambda case: ids.without_positions(case.node_id), Strength.NAME),
        Clue(lambda case: case.first.expected_output or case.first.expected_outcome),
        Clue(lambda case: frozenset(check.subject for check in case.checks)),
        Clue(lambda case: frozenset(check.name for check in case.checks)),
        Clue(lambda case: frozenset(check.configuration for check in case.checks)),
        Clue(lambda case: repr((case.first.context, case.first.scenario))),
        Clue(lambda case: repr(case.first.hyperparameters)),
        # An unchanged output is a better guess than a position, which moves when a case is inserted.
        Clue(lambda case: case.first.answer),
        Clue(lambda case: repr((case.first.metadata, case.first.tags))),
        Clue(lambda case: repr(case.first.retrieval_context)),
        Clue(lambda case: case.name),
    ]
    partners = {new: old for old, new in match(before, after, clues)}
    return [(partners[new], new) for new in after if new in partners]


class _ParameterIds:
    """pytest numbers the parameters that it cannot name, as in `test_faq[case0]`. Those IDs are positions."""

    def __init__(self, cases: list[RepeatedCase]) -> None:
        self._cases = cases

    def without_positions(self, text: str | None) -> Hashable:
        if text is None or "[" not in text:
            return text
        test, parts = _split_id(text)
        return test, *(stem if (test, stem := part.rstrip(digits)) in self._counted else part for part in parts)

    @cached_property
    def _counted(self) -> set[tuple[str, str]]:
        """Each test and parameter name whose numbers start from 0, as pytest's do."""
        split = (_split_id(text) for case in self._cases for text in (case.name, case.node_id) if text)
        return {(test, part[:-1]) for test, parts in split for part in parts if _FIRST_POSITION.fullmatch(part)}


def _split_id(text: str) -> tuple[str, list[str]]:
    test, _, parameters = text.partition("[")
    return test, parameters.rpartition("]")[0].split("-")
