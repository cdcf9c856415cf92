"""Which cases of two runs, or of two variants, are the same."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property
from string import digits

from deepeval_ext.analysis.pairing.cases import RepeatedCase
from deepeval_ext.analysis.pairing.matching import Clue, Strength, match
from deepeval_ext.analysis.pairing.pooling import UNNAMED, PooledResult
from deepeval_ext.results.escapes import unescaped
from deepeval_ext.results.named_values import NamedValues, narrowed, varying

Pairs = list[tuple[RepeatedCase, RepeatedCase]]
_Trait = Callable[[PooledResult], Hashable]
_FIRST_POSITION = re.compile(r"\w*[^\W\d]0")


def pair_cases(before: list[RepeatedCase], after: list[RepeatedCase], *, in_one_run: bool = False) -> Pairs:
    """The cases that two lists have in common, in the order of `after`.

    Variants `in_one_run` cannot have the same test IDs, so there a test or name that differs parts no pair.
    """
    ids, metrics = _ParameterIds([*before, *after]), _SharedMetrics(before, after)
    test, name = (Strength.HINT, Strength.HINT) if in_one_run else (Strength.IDENTITY, Strength.NAME)
    # Stock saves one set of hyperparameters for a run, whichever of them each case had, so there they say little.
    hyperparameters = _setting_clues(lambda case: case.hyperparameters, before, after)
    trusted, doubted = ([], hyperparameters) if metrics.has_stock else (hyperparameters, [])
    clues: list[Clue[RepeatedCase]] = [
        Clue(lambda case: case.input, Strength.IDENTITY),
        Clue(lambda case: case.test, test),
        Clue(lambda case: ids.without_positions(case.name), name),
        Clue(lambda case: ids.without_positions(case.node_id and unescaped(case.node_id)), name),
        Clue(lambda case: case.name is None),
        *trusted,
        *_setting_clues(_named_parameters, before, after),
        Clue(lambda case: case.expected or ""),
        Clue(lambda case: metrics.of(case, _subject)),
        Clue(lambda case: metrics.of(case, _name)),
        Clue(lambda case: metrics.of(case, _configuration)),
        Clue(lambda case: repr((case.first.context, case.first.scenario))),
        # An unchanged output is a better guess than a position, which moves when a case is inserted.
        Clue(lambda case: case.first.answer),
        Clue(lambda case: repr((case.first.metadata, case.first.tags))),
        Clue(lambda case: repr(case.first.retrieval_context)),
        # Twins that nothing else tells apart may only have changed places.
        Clue(metrics.outcome, Strength.WHOLE),
        *(Clue(clue.key, Strength.WHOLE) for clue in doubted),
        Clue(lambda case: case.name),
    ]
    partners = {new: old for old, new in match(before, after, clues)}
    return [(partners[new], new) for new in after if new in partners]


def _setting_clues(
    setting: Callable[[RepeatedCase], NamedValues], before: list[RepeatedCase], after: list[RepeatedCase]
) -> list[Clue[RepeatedCase]]:
    """Only the names that vary within a list tell its cases apart: all of them together, then each by itself."""
    names = list(dict.fromkeys(varying(map(setting, before)) + varying(map(setting, after))))

    def clue(chosen: list[str]) -> Clue[RepeatedCase]:
        return Clue(lambda case: narrowed(setting(case), chosen) or None)

    return [clue(names), *(clue([name]) for name in names)] if names else []


def _named_parameters(case: RepeatedCase) -> NamedValues:
    """Less the objects, which are saved under their position, as "case3"."""
    return tuple((name, value) for name, value in case.parameters if value == name or value.rstrip(digits) != name)


def _name(check: PooledResult) -> Hashable:
    return None if check.name in UNNAMED else check.name


def _subject(check: PooledResult) -> Hashable:
    return check.subject and (check.name, check.subject)


def _configuration(check: PooledResult) -> Hashable:
    return check.configuration and (check.name, check.configuration)


class _SharedMetrics:
    """Tells cases apart by the metrics that both lists have, so that adding a metric to every case parts no pair."""

    def __init__(self, before: list[RepeatedCase], after: list[RepeatedCase]) -> None:
        self.has_stock = any(case.is_stock for case in (*before, *after))
        self._sides = before, after
        self._shared: dict[_Trait, set[Hashable]] = {}

    def of(self, case: RepeatedCase, trait: _Trait) -> frozenset[Hashable]:
        return frozenset(self._in_both(trait).intersection(map(trait, case.checks)))

    def outcome(self, case: RepeatedCase) -> Hashable:
        if self.has_stock:  # whose unnamed metrics have only their order
            return tuple((check.step, check.passed, check.score) for check in case.checks)
        shared = (check for check in case.checks if _configuration(check) in self._in_both(_configuration))
        return frozenset((check.step, _configuration(check), check.passed, check.score) for check in shared)

    def _in_both(self, trait: _Trait) -> set[Hashable]:
        if trait not in self._shared:
            old, new = ({trait(check) for case in side for check in case.checks} for side in self._sides)
            self._shared[trait] = (old & new) - {None}
        return self._shared[trait]


class _ParameterIds:
    """pytest numbers the parameters that it cannot name, as in `test_faq[case0]`. Those IDs are positions."""

    def __init__(self, cases: list[RepeatedCase]) -> None:
        self._cases = cases

    def without_positions(self, text: str | None) -> Hashable:
        if text is None or "[" not in text:
            return text
        test, parts = split_id(text)
        return test, *(stem if (test, stem := part.rstrip(digits)) in self._counted else part for part in parts)

    @cached_property
    def _counted(self) -> set[tuple[str, str]]:
        """Each test and parameter name whose numbers start from 0, as pytest's do."""
        counted, values = set(), set()
        for case in self._cases:
            for test, parts in (split_id(text) for text in (case.name, case.node_id) if text and "0" in text):
                for stem in (part[:-1] for part in parts if _FIRST_POSITION.fullmatch(part)):
                    counted.add((test, stem))
                    if case.parameters and stem not in dict(case.parameters):  # the "v0" of `test_faq[v0]`
                        values.add((test, stem))
        return counted - values


def split_id(text: str) -> tuple[str, list[str]]:
    test, _, parameters = text.partition("[")
    return test, parameters.rpartition("]")[0].split("-")
