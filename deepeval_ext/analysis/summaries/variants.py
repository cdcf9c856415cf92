"""Groups that share their cases are variants. Each is set against the first of them, with the gate's paired test."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Literal

from deepeval_ext.analysis.pairing.changes import ALPHA, CasePair, PairedTests, by_metric, paired_tests
from deepeval_ext.analysis.pairing.pooling import counterparts, differ_in_verdict, pool_results
from deepeval_ext.analysis.summaries.groups import CasesByRun, Group, keys_of, split_into_groups
from deepeval_ext.errors import UsageError
from deepeval_ext.results.identity import MetricKey, Pairs, RepeatedCase, pair_cases
from deepeval_ext.results.matching import unpaired

PairMaker = Callable[[RepeatedCase, RepeatedCase], CasePair]
Standing = Literal["better", "worse", "cannot tell"]


@dataclass(frozen=True)
class Variant:
    against: Group
    pairs: list[CasePair]
    tests: dict[MetricKey, PairedTests]
    alpha: float
    """The limit of each test, on each side."""

    def standing_for(self, metric: MetricKey) -> Standing:
        direction, score, pass_rate = self.tests[metric]
        changes = [change for change in (pass_rate, direction and score) if change]
        return _standing(
            better=any(change.p_better < self.alpha for change in changes),
            worse=any(change.p < self.alpha for change in changes),
        )

    @property
    def standing(self) -> Standing:
        standings = {self.standing_for(metric) for metric in self.tests}
        return _standing(better="better" in standings, worse="worse" in standings)


def _standing(better: bool, worse: bool) -> Standing:
    return "cannot tell" if better == worse else "better" if better else "worse"


@dataclass(frozen=True)
class Grouping:
    """One or more runs, grouped by a key, with the variants among the groups: what `summary` and the page show."""

    key: str | None
    groups: list[Group]
    variants: dict[Group, Variant]


def group_runs(runs: CasesByRun, key: str | None = None, pair: PairMaker = CasePair) -> Grouping:
    """With no key, several runs are a group each, and one run is parted only by its hyperparameters."""
    if key is None and len(runs) > 1:
        key = "run"
    groups = split_into_groups(runs, key)
    if key is not None and all(each.value is None for each in groups):
        known = ", ".join(known for known in keys_of(runs) if known != key)
        raise UsageError(f"no case has {key}, so there is nothing to group by. These keys exist: {known}")
    return Grouping(key, groups, _find_variants(groups, key, pair))


def variants_of_each_case(grouping: Grouping) -> list[tuple[dict[Group, RepeatedCase], set[MetricKey]]]:
    """Each case that several variants have, as each of them has it, with the metrics on which any two disagree."""
    shared: dict[tuple[Group, RepeatedCase], dict[Group, RepeatedCase]] = {}
    flips: dict[tuple[Group, RepeatedCase], set[MetricKey]] = {}
    not_in_the_first: dict[Group, dict[RepeatedCase, Group]] = {}
    for group, variant in grouping.variants.items():
        for pair in variant.pairs:
            shared.setdefault((variant.against, pair.before), {variant.against: pair.before})[group] = pair.after
            flips[variant.against, pair.before] = {new.key for _, new in pair.flipped}
        earlier = not_in_the_first.setdefault(variant.against, {})
        left = unpaired([], group.cases, [(pair.before, pair.after) for pair in variant.pairs])[1]
        pairs = pair_cases(list(earlier), left, "variants")
        for old, new in pairs:
            shared.setdefault((earlier[old], old), {earlier[old]: old})[group] = new
        earlier |= dict.fromkeys(unpaired([], left, pairs)[1], group)
    return [
        (cases, flips[first] if len(cases) == 2 and first in flips else _disagreements(cases.values()))
        for first, cases in shared.items()
    ]


def _disagreements(cases: Iterable[RepeatedCase]) -> set[MetricKey]:
    return {alike[-1].key for alike in counterparts(list(map(pool_results, cases))) if differ_in_verdict(alike)}


def _find_variants(groups: list[Group], key: str | None, pair: PairMaker) -> dict[Group, Variant]:
    """The groups that share their cases with an earlier one, each with how it stands against that."""
    found = {
        group: (first, [pair(*cases) for cases in pairs]) for group, first, pairs in _with_first_variant(groups, key)
    }
    metrics = {group: by_metric(pairs) for group, (_, pairs) in found.items()}
    alpha = ALPHA / max(1, sum(len(shared) for shared, _ in metrics.values()))
    return {
        group: Variant(
            first, pairs, {key: paired_tests(cases, alpha) for key, cases in metrics[group][0].items()}, alpha
        )
        for group, (first, pairs) in found.items()
    }


def _with_first_variant(groups: list[Group], key: str | None) -> Iterable[tuple[Group, Group, Pairs]]:
    by_input: dict[Hashable, Group] = {}
    by_value: dict[str | None, Group] = {}
    names_variants = key is not None and key.partition(".")[0] in ("run", "hyperparameters")
    for group in groups if len(groups) > 1 else ():
        inputs = [case.input for case in group.cases]
        likeliest = [first for first, _ in Counter(filter(None, map(by_input.get, inputs))).most_common(1)]
        by_name_alone = groups[:1] if names_variants and by_value else []
        for first in dict.fromkeys(filter(None, [by_value.get(group.value), *likeliest, *by_name_alone])):
            if names_variants or first.value == group.value:
                pairs = pair_cases(first.cases, group.cases, "variants" if first.runs & group.runs else "runs")
            else:
                pairs = _pair_slices(first.cases, group.cases)
            if pairs:
                yield group, first, pairs
                break
        else:
            by_value.setdefault(group.value, group)
            for text in inputs:
                by_input.setdefault(text, group)


def _pair_slices(before: list[RepeatedCase], after: list[RepeatedCase]) -> Pairs:
    """Groups by a tag or a parameter are variants only if most cases of both pair, and no case is in both."""
    inputs, half = {case.input for case in before}, max(len(before), len(after)) / 2
    overlap = {id(case.first) for case in before}.intersection(id(case.first) for case in after)
    if overlap or sum(case.input in inputs for case in after) <= half:
        return []
    pairs = pair_cases(before, after, "slices")
    return pairs if len(pairs) > half and (len(pairs) > 1 or before[0].input) else []
