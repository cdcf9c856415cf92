"""Which cases of a run are repeats of each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable

from deepeval_ext.analysis.pairing.pooling import PooledResult, pool_results
from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.escapes import unescaped
from deepeval_ext.results.named_values import NamedValues, as_named_values
from deepeval_ext.results.run import SavedRun

# pytest-repeat ends an ID with "2-3", for the second of three. pytest-xdist may add "@group".
_REPEAT = re.compile(r"[-\[](\d{1,6})-(\d{1,6})\](?:@[^\]]*)?$")


class RepeatedCase:
    """A case with all its repeats; most have one."""

    __slots__ = ("_checks", "_parameters", "first", "hyperparameters", "is_stock", "repeats")

    def __init__(self, repeats: list[SavedCase], hyperparameters: NamedValues, is_stock: bool) -> None:
        self.repeats = repeats
        self.first = repeats[0]
        self.hyperparameters = hyperparameters
        self.is_stock = is_stock
        self._checks: list[PooledResult] | None = None
        self._parameters: NamedValues | None = None

    @property
    def checks(self) -> list[PooledResult]:
        if self._checks is None:
            self._checks = pool_results(self.repeats, self.is_stock)
        return self._checks

    @property
    def parameters(self) -> NamedValues:
        """Those of its test."""
        if self._parameters is None:
            self._parameters = as_named_values(self.first.first_test.params if self.first.first_test else None)
        return self._parameters

    @property
    def input(self) -> Hashable:
        return _input(self.first)

    @property
    def expected(self) -> str | None:
        return self.first.expected_output or self.first.expected_outcome

    @property
    def test(self) -> str | None:
        """The pytest node ID without its `[…]`."""
        if self.first.first_test is None:
            return None
        file, _, item = self.first.first_test.node_id.partition("::")
        return f"{file}::{item.partition('[')[0].partition('@')[0]}"

    @property
    def name(self) -> str | None:
        """The name that the user, or pytest, gave the case."""
        name = self.first.given_name
        named_by_pytest = self.first.first_test is None or unescaped(self.first.first_test.node_id).endswith(
            f"::{name}"
        )
        return self._without_repeat(name) if name and named_by_pytest else name

    @property
    def node_id(self) -> str | None:
        return self._without_repeat(self.first.first_test.node_id) if self.first.first_test else None

    def _without_repeat(self, text: str) -> str:
        repeated = len(self.repeats) > 1 or (self.first.first_test and self.first.first_test.repeat)
        return _strip_repeat(text) if repeated else text


def group_repeats(run: SavedRun) -> list[RepeatedCase]:
    cases, is_stock, shared = run.cases, run.is_stock, as_named_values(run.hyperparameters)
    stock_repeats = _stock_repeats(cases) if is_stock else set()
    groups: dict[Hashable, list[SavedCase]] = {}
    seen = Counter[Hashable]()
    for case in cases:
        key: Hashable = id(case)
        if (case.first_test and case.first_test.repeat) or key in stock_repeats:
            test = case.first_test.node_id if case.first_test else case.name or ""
            content = (_strip_repeat(case.given_name or ""), _input(case), case.expected_output)
            seen[test, content] += 1  # one test may measure several like cases, each of which has its own repeats
            key = (_strip_repeat(test), content, seen[test, content])
        groups.setdefault(key, []).append(case)
    return [
        RepeatedCase(repeats, as_named_values(repeats[0].hyperparameters) or shared, is_stock)
        for repeats in groups.values()
    ]


def _stock_repeats(cases: list[SavedCase]) -> set[int]:
    """Stock does not mark repeats, but their names give them away: all of `[1-3]`, `[2-3]` and `[3-3]` are there."""
    series: dict[tuple[str, Hashable, int], list[tuple[int, SavedCase]]] = defaultdict(list)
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


def _input(case: SavedCase) -> Hashable:
    return tuple(case.said_by("user")) if case.turns else case.input or ""
