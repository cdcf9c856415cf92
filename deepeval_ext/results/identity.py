"""What is the same: which cases are repeats, which cases and results pair, and which runs are subsets.

Every command asks this module. docs/reference/methods.md states its rule, and docs/internals.md the finer points.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache, partial
from hashlib import sha256
from string import digits
from typing import Any, Literal, NamedTuple, TypeVar

from deepeval_ext.results.case import MetricResult, SavedCase
from deepeval_ext.results.matching import Keys, Strength, Trait, match, unpaired
from deepeval_ext.results.named_values import NamedValues, as_named_values
from deepeval_ext.results.node_ids import REPEAT_SUFFIX, split_id, unescaped, with_parents, without_repeat
from deepeval_ext.results.questions import subject_of
from deepeval_ext.results.result_ids import judged_content, metric_name
from deepeval_ext.results.run import SavedRun, Selection

T = TypeVar("T")
_Params = dict[str, Any]
UNNAMED = frozenset({"Base Metric", "Base Conversational Metric", "Base Multimodal Metric"})
_TEST_NAME = re.compile(r"test\w*(\[.*\])?")
_FIRST_POSITION = re.compile(r"\w*[^\W\d]0")


class RepeatedCase:
    """A case with all its repeats; most have one."""

    __slots__ = ("first", "hyperparameters", "input", "is_stock", "repeats")

    def __init__(self, repeats: list[SavedCase], hyperparameters: NamedValues, is_stock: bool) -> None:
        self.repeats = repeats
        self.first = repeats[0]
        self.input = _input(self.first)
        self.hyperparameters = hyperparameters
        self.is_stock = is_stock

    def with_repeats(self, repeats: list[SavedCase]) -> "RepeatedCase":
        return RepeatedCase(repeats, self.hyperparameters, self.is_stock)

    @property
    def test_function(self) -> str | None:
        """The node ID without its `[…]`."""
        if not (test := self.first.first_test):
            return None
        file, _, item = test.node_id.partition("::")
        return f"{file}::{split_id(item)[0]}"

    @property
    def node_id(self) -> str | None:
        test = self.first.first_test
        return (without_repeat(test.node_id) if test.repeat else test.node_id) if test else None

    @property
    def name(self) -> str | None:
        """Its `name=`, or else the name of its test."""
        name, test = self.first.given_name, self.first.first_test
        is_repeated = test.repeat if test else len(self.repeats) > 1
        return without_repeat(name) if name and is_repeated and not self.has_own_name else name

    @property
    def has_own_name(self) -> bool:
        """Whether the user named the case or its golden. A stock file does not say which names are those of tests."""
        name, tests = self.first.given_name, (self.first.pytest, self.first.origin)
        if not name or (self.is_stock and _TEST_NAME.fullmatch(name)):
            return False
        return not any(unescaped(test.node_id).endswith(f"::{name}") for test in tests if test)


def _input(case: SavedCase) -> str:
    """A simulator words the user's turns anew in each run, so a conversation is known by its scenario."""
    return case.scenario or case.question


def _given(case: SavedCase) -> Keys:
    """What else the user wrote for the case."""
    return case.expected, repr(case.context or None), case.user_description


def origin_id(case: SavedCase) -> str:
    """What `originId` holds in a case that is judged again from this one. Runs store it, so it must not change."""
    facts = [case.pytest and case.pytest.node_id, case.name, case.order, case.question, case.answer]
    return case.origin_id or sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> dict[Hashable, list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class _Names:
    """The names of some cases, less pytest's positions: it calls an object `case3`, after its parameter."""

    def __init__(self, cases: Sequence[RepeatedCase]) -> None:
        self._cases = cases

    def of(self, case: RepeatedCase) -> Keys | None:
        return self._parts(case.name)

    def of_test(self, case: RepeatedCase) -> Keys | None:
        return self._parts(case.node_id and unescaped(case.node_id).split("::", 1)[-1])

    def chosen_by_user(self, case: RepeatedCase) -> Hashable:
        """None where the parameter ID is nothing but positions and numbers, as `[case3]` and `[3]` are."""
        if case.has_own_name or not case.name:
            return case.name
        test, parts = split_id(case.name)
        params = as_named_values(case.first.test_params)
        numbers = {value for name, value in params if value.rstrip(digits) in ("", name)}
        chosen = [part for part in parts if part not in numbers and not self._is_position(test, part)]
        return None if parts and all(map(str.isdigit, chosen)) else (test, *chosen)

    def _parts(self, name: str | None) -> Keys | None:
        if not name:
            return None
        test, parts = split_id(name)
        return test, *(part.rstrip(digits) if self._is_position(test, part) else part for part in parts)

    def _is_position(self, test: str, part: str) -> bool:
        return (test.rpartition("::")[2], part.rstrip(digits)) in self._numbered_parameters

    @cached_property
    def _numbered_parameters(self) -> set[tuple[str, str]]:
        """Each test and parameter whose numbers start from 0. The `v0` of a parameter called `prompt` is a value."""
        numbered, values = set[tuple[str, str]](), set[tuple[str, str]]()
        for case in self._cases:
            test, parts = split_id(case.node_id or case.name or "")
            for stem in (part[:-1] for part in parts if _FIRST_POSITION.fullmatch(part)):
                is_value = case.first.test_params and stem not in case.first.test_params
                (values if is_value else numbered).add((test.rpartition("::")[2], stem))
        return numbered - values


# Repeats


def group_repeats(run: SavedRun) -> list[RepeatedCase]:
    """Repeats are declared: by pytest-repeat, by one origin, or by one input and one `name=`."""
    is_stock, shared = run.is_stock, as_named_values(run.hyperparameters)
    unmarked = _stock_repeats(run.cases) if is_stock else set()
    seen = Counter[Hashable]()

    def by_test_or_origin(case: SavedCase) -> Hashable:
        test = case.first_test
        if (test and test.repeat) or id(case) in unmarked:
            name = test.node_id if test else case.name or ""
            content = without_repeat(case.given_name or ""), _input(case), case.expected
            seen[name, content] += 1  # one test may measure several like cases, each of which has its own repeats
            return without_repeat(name), content, seen[name, content]
        return (case.origin_id, as_named_values(case.hyperparameters)) if case.origin_id else id(case)

    cases = [
        RepeatedCase(repeats, as_named_values(repeats[0].hyperparameters) or shared, is_stock)
        for repeats in _grouped(run.cases, by_test_or_origin).values()
    ]
    names, uses = _Names(cases), Counter((case.first.name, case.input) for case in cases)
    if len(uses) == len(cases):
        return cases

    def by_name(case: RepeatedCase) -> Hashable:
        if not (uses[case.first.name, case.input] > 1 and case.input and case.has_own_name):
            return case
        alike = (
            case.test_function,
            names.of_test(case),
            case.hyperparameters,
            _given(case.first),
            _configuration(case.first),
        )
        return case.name, case.input, alike

    return [
        first.with_repeats([repeat for case in (first, *others) for repeat in case.repeats]) if others else first
        for first, *others in _grouped(cases, by_name).values()
    ]


def _stock_repeats(cases: list[SavedCase]) -> set[int]:
    """A stock file shows pytest-repeat only in its names: all of `[1-3]`, `[2-3]` and `[3-3]` are there."""
    series: dict[tuple[str, str, int], list[tuple[int, SavedCase]]] = {}
    for case in cases:
        if case.name and (suffix := REPEAT_SUFFIX.search(case.name)):
            key = without_repeat(case.name), _input(case), int(suffix[2])
            series.setdefault(key, []).append((int(suffix[1]), case))
    return {
        id(case)
        for (_, _, total), members in series.items()
        if 1 < total <= len(members) and {number for number, _ in members} == set(range(1, total + 1))
        for _, case in members
    }


# Cases

Pairs = list[tuple[RepeatedCase, RepeatedCase]]
Between = Literal["runs", "variants", "slices"]
"""Variants in one run may come from different tests. Slices may be unrelated, so nothing pairs by output or order."""


def pair_cases(before: list[RepeatedCase], after: list[RepeatedCase], between: Between = "runs") -> Pairs:
    """The cases that two lists have in common, in the order of `after`."""
    names = _Names([] if between == "slices" else [*before, *after])  # slices share their positions
    partners: dict[RepeatedCase, RepeatedCase] = {}

    def pair_by(key: Callable[[RepeatedCase], Hashable]) -> None:
        old, new = (_grouped(side, key) for side in unpaired(before, after, [(o, n) for n, o in partners.items()]))
        for shared in (old.keys() & new.keys()) - {None}:
            partners.update((now, was) for was, now in _tell_apart(old[shared], new[shared], names, between))

    if origins := {repeat.origin_id for case in (*before, *after) for repeat in case.repeats} - {None}:
        pair_by(lambda case: min(filter(origins.__contains__, map(origin_id, case.repeats)), default=None))
    pair_by(lambda case: case.input)
    if between != "slices" and len(partners) < min(len(before), len(after)):
        pair_by((_names_of_one_input(before, names) | _names_of_one_input(after, names)).get)
    return [(partners[case], case) for case in after if case in partners]


def _names_of_one_input(cases: list[RepeatedCase], names: _Names) -> dict[RepeatedCase, Hashable]:
    named = _grouped(cases, lambda case: (case.test_function, names.chosen_by_user(case)))
    unique = (group for group in named.values() if len({case.input for case in group}) == 1)
    return {case: names.chosen_by_user(case) for group in unique for case in group}


def _tell_apart(old: list[RepeatedCase], new: list[RepeatedCase], names: _Names, between: Between) -> Pairs:
    """Pairs among cases that share an origin, an input or a name."""
    has_input = bool(old[0].input or new[0].input)
    if has_input and len(old) == len(new) == 1 and between != "slices":  # as most are, so this saves time
        tests = old[0].test_function, new[0].test_function
        return [(old[0], new[0])] if between == "variants" or tests[0] == tests[1] or None in tests else []

    metrics = _SharedMetrics(old, new)
    if between == "slices":
        declared = [Trait(keys, Strength.DECIDES) for keys in (_test, names.of_test, names.of, metrics.subjects)]
        return match(old, new, [Trait(lambda case: _given(case.first), Strength.REQUIRED), *declared], by_order=False)

    traits: list[Trait[RepeatedCase]] = [] if has_input else [Trait(lambda c: (c.first.expected,), Strength.REQUIRED)]
    if between == "runs":
        by_name = Strength.DECIDES if has_input else Strength.REQUIRED
        traits += [Trait(_test, Strength.REQUIRED), Trait(names.of, by_name), Trait(names.of_test, by_name)]
    else:
        traits += [Trait(_test), Trait(names.of_test)]
    traits.append(Trait(names.of))  # which also keeps the unnamed cases together
    # Stock saves only the last hyperparameters that a run logged, whichever of them each case had.
    if not any(side[0].is_stock and len(side) > len({case.hyperparameters for case in side}) for side in (old, new)):
        traits.append(Trait(lambda case: case.hyperparameters))
    traits += [
        Trait(lambda case: _given(case.first)),
        Trait(metrics.subjects, Strength.PREFERRED if has_input else Strength.DECIDES),
        Trait(metrics.names),
        Trait(metrics.params),
        Trait(lambda case: (repr(judged_content(case.first)),)),
        Trait(lambda case: (case.first.answer,)),
        Trait(lambda case: (case.first.question,)),
    ]
    return match(old, new, traits)


def _test(case: RepeatedCase) -> Keys | None:
    return (case.test_function,) if case.test_function else None


class _SharedMetrics:
    """Of a case's metrics, those that both lists have, so that adding or dropping a metric parts no pair."""

    def __init__(self, before: list[RepeatedCase], after: list[RepeatedCase]) -> None:
        old, new = ({name for case in side for name, _ in _metrics(case.first)} for side in (before, after))
        self._shared = old & new

    def names(self, case: RepeatedCase) -> Keys:
        return tuple(sorted(name for name, _ in _metrics(case.first) if name in self._shared))

    def subjects(self, case: RepeatedCase) -> Keys | None:
        return self.params(case, subject_of)

    def params(self, case: RepeatedCase, choose: Callable[[_Params], _Params] = dict) -> Keys | None:
        shared = [(name, choose(params)) for name, params in _metrics(case.first) if name in self._shared]
        keys = {(name, repr(item)) for name, params in shared for item in params.items()}
        return None if case.is_stock and not keys else tuple(sorted(keys))


def _metrics(case: SavedCase) -> list[tuple[str, _Params]]:
    """The name and params of each metric on the case itself. Which steps an agent takes is part of its output."""
    return [(metric_name(result.name), result.params) for result in case.own_results]


def _configuration(case: SavedCase) -> frozenset[str]:
    return frozenset(map(repr, _metrics(case)))


def retry_keys(cases: list[SavedCase]) -> list[Hashable]:
    """For `merge`. Shards hold different cases, so one is another's retry only if all that was declared is equal.

    Where that may fit several cases, the output must be equal too.
    """

    def declared(case: SavedCase) -> Hashable:
        test = case.first_test and case.first_test.node_id
        return test, case.given_name, _input(case), _given(case), as_named_values(case.hyperparameters)

    keys: dict[int, Hashable] = {}
    for key, alike in _grouped(cases, declared).items():
        first = alike[0]
        is_shared = len(alike) > 1 and len(set(map(_configuration, alike))) < len(alike)
        if _input(first):
            by_output = is_shared and not first.first_test
        else:
            by_output = is_shared or not (first.first_test or first.given_name)
        keys |= {id(case): (key, case.answer if by_output else None) for case in alike}
    return [keys[id(case)] for case in cases]


def is_retry(earlier: SavedCase, later: SavedCase) -> bool:
    """Of two cases with one retry key. Outside pytest, other metrics make it another case."""
    if later.first_test or not (earlier.own_results and later.own_results):
        return True
    return _configuration(earlier) == _configuration(later)


# Results


class MetricKey(NamedTuple):
    """What a row of figures is about: one metric, on one step or on the case itself."""

    name: str
    step: str

    @property
    def title(self) -> str:
        return f"{self.name} @ {self.step}" if self.step else self.name


def metric_key(case: SavedCase, step: str, result: MetricResult) -> MetricKey:
    """The turns of a conversation, which DeepEval 2 measured one by one, share a row."""
    return _metric_key(result.name, "" if case.turn_pairs else step)


def metric_keys(run: SavedRun) -> set[MetricKey]:
    return {metric_key(case, step, result) for case in run.cases for step, result in case.results()}


@lru_cache(maxsize=1024)
def _metric_key(name: str, step: str) -> MetricKey:
    return MetricKey(metric_name(name), step)


def pair_results(
    before: list[T], after: list[T], result_of: Callable[[T], tuple[str, MetricResult]]
) -> list[tuple[T, T]]:
    """What two measurements of one case have in common. `result_of` gives an item's step and result."""
    was, now = ([(step, r.name, r.params) for step, r in map(result_of, side)] for side in (before, after))
    if was == now:
        return list(zip(before, after, strict=True))

    def name(item: T) -> Keys | None:
        written = result_of(item)[1].name
        return None if written in UNNAMED else (metric_name(written),)

    def params(item: T, choose: Callable[[_Params], _Params] = dict) -> Keys:
        return tuple(sorted(map(repr, choose(result_of(item)[1].params).items())))

    traits: list[Trait[T]] = [
        Trait(lambda item: (result_of(item)[0],), Strength.REQUIRED),
        Trait(name, Strength.REQUIRED),
    ]
    if all(any(own for _, _, own in side) for side in (was, now)):  # a stock file has no params
        traits += [Trait(partial(params, choose=subject_of)), Trait(params)]
    return match(before, after, [*traits, Trait(lambda item: (result_of(item)[1].evaluation_model,))])


# Runs


def includes(wider: Selection, narrower: Selection) -> bool:
    """Whether every test that one selection chooses is sure to be chosen by the other."""
    has_paths = all(not set(wider.paths).isdisjoint(with_parents(path)) for path in narrower.paths or [""])
    return (has_paths or not wider.paths) and set(wider.options) <= set(narrower.options)


def is_subset(selection: Selection | None, among: Iterable[Selection | None]) -> bool:
    """Whether another run chose all of this one's tests and more. One that recorded no selection says nothing."""
    return selection is not None and any(
        includes(other, selection) and not includes(selection, other) for other in among if other
    )
