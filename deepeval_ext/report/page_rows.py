"""The cases of the HTML page, as plain data for its script."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from deepeval_ext.analysis.gates.regression import Comparison
from deepeval_ext.analysis.pairing.changes import CasePair
from deepeval_ext.analysis.summaries.groups import CasesByRun
from deepeval_ext.report.figures import places_apart
from deepeval_ext.report.wording import gate
from deepeval_ext.report.words import in_each_language
from deepeval_ext.results.captions import hints
from deepeval_ext.results.case import DerivedResult, MetricResult, SavedCase, Span
from deepeval_ext.results.identity import MetricKey, metric_key
from deepeval_ext.results.node_ids import unescaped
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.saved_object import SavedObject

Data = dict[str, Any]
# The page gets these in another form: results in one list, verdicts as a status, older keys under today's names.
_RESHAPED = frozenset(
    {"metrics_data", "expectations_data", "classifications", "success", "order", "trace", "turns", "pytest"}
    | {"additional_metadata", "origin", "origin_id", "turn_pairs", "multimodal_input", "multimodal_actual_output"}
)
_PLACES = 3


def rows(runs: dict[str, SavedRun], cases: CasesByRun, comparison: Comparison | None) -> Iterator[Data]:
    """One for each repeat of each case, then for each failed test that has none, and each case that vanished."""
    pairs = {pair.after: pair for pair in comparison.pairs} if comparison else {}
    failures = {(name, test.node_id): test for name, run in runs.items() for test in run.failed_tests}
    without_a_case, numbers = dict(failures), count()
    for run, case in ((name, case) for name in runs for case in cases[name]):
        number, pair = next(numbers), pairs.get(case)
        changes = _changes(pair, comparison) if pair and comparison else {}
        for position, repeat in enumerate(case.repeats):
            row = _row(repeat, number, changes)
            if len(runs) > 1:
                row["run"] = run
            if repeat.pytest and (failure := failures.get((run, repeat.pytest.node_id))):
                row["failure"] = _fields(failure)
                without_a_case.pop((run, failure.node_id), None)
            if comparison:
                row["change"] = comparison.movement(pair) if pair else "new"
                row["before"] = pair and _in_the_baseline(pair, position)
            yield row
    for (run, _), test in without_a_case.items():
        item = {"nodeId": test.node_id, "outcome": test.outcome}
        row = _row(
            SavedCase.model_validate({"name": test.node_id, "status": "failed", "pytest": item}), next(numbers), {}
        )
        yield row | {"failure": _fields(test), "is_test": True, "run": run if len(runs) > 1 else None}
    for case in comparison.vanished if comparison else ():
        yield _row(case.first, next(numbers), {}) | {"change": "vanished"}


def positions(runs: CasesByRun) -> dict[int, int]:
    """Where each case stands among `rows`, by its `id`."""
    repeats = (repeat for cases in runs.values() for case in cases for repeat in case.repeats)
    return {id(repeat): position for position, repeat in enumerate(repeats)}


def _row(case: SavedCase, number: int, changes: dict[object, Data]) -> Data:
    captioned = case.captioned_results()
    results = {
        id(result): _result(result, caption, metric_key(case, step, result)) for caption, step, result in captioned
    }
    for _, _, result in captioned if changes else ():
        results[id(result)] |= changes.get(_key(result), {})
    if any(result.extra and caption != result.name for caption, _, result in captioned):
        _add_hints(captioned, results)
    data = text_fields(case)
    data["evaluation_cost"] = case.cost
    if case.verdict != case.status:
        data |= {"status": case.verdict, "also_errored": True}
    if case.pytest:
        data["pytest"] = _fields(case.pytest) | {"name": unescaped(case.pytest.node_id)}
    for pair_number, pair in enumerate(case.turn_pairs or (), 1):  # the page numbers messages, and not pairs of them
        for result in pair.metrics_data or ():
            results[id(result)]["turn"] = 2 * pair_number
    if case.trace:
        order = {key: position for position, key in enumerate(results)}
        data["trace"] = [
            step_fields(span, depth) | {"results": [order[id(result)] for result in span.metrics_data or ()]}
            for span, depth in case.trace.tree()
        ]
    return {"title": case.given_name, "number": number, "case": data, "results": list(results.values())}


def text_fields(case: SavedCase) -> Data:
    data = _fields(case)
    if case.turns:
        data["turns"] = [_fields(turn) for turn in case.turns]
    return data


def _result(result: MetricResult, caption: str, key: MetricKey) -> Data:
    data = result.__dict__.copy()  # with its nulls: there are too many results to sift each
    data["other"] = result.__pydantic_extra__ or None
    data["name"], data["status"] = key.name, result.status
    if caption != result.name:
        data["caption"] = data["name"] + caption.removeprefix(result.name)
    if key.step:
        data["step"], data["title"] = key.step, key.title
    if type(result) is DerivedResult and result.extra and ("label" in result.extra or "expectedLabel" in result.extra):
        data["classified"] = data.pop("extra")
    score, threshold = result.score, result.threshold
    if score is not None and threshold is not None and 0 < abs(score - threshold) < 10**-_PLACES:
        data["places"] = places_apart(score, threshold, _PLACES)
    return data


def _add_hints(captioned: list[tuple[str, str, MetricResult]], results: dict[int, Data]) -> None:
    namesakes: dict[tuple[str, str], list[MetricResult]] = {}
    for _, step, result in captioned:
        namesakes.setdefault((step, result.name), []).append(result)
    for members in (members for members in namesakes.values() if len(members) > 1):
        for result, hint in zip(members, hints([result.params for result in members]), strict=True):
            results[id(result)]["hint"] = hint


def step_fields(span: Span, depth: int = 0) -> Data:
    return _fields(span) | {"input": span.input, "output": span.output, "depth": depth, "results": []}


def _changes(pair: CasePair, comparison: Comparison) -> dict[object, Data]:
    """What the baseline adds to each result."""
    flips = {new: comparison.flip(old, new) for old, new in pair.flipped}
    return {_key(r): {"was": old.score, "change": flips.get(new)} for old, new in pair.results for r in new.results}


def _key(result: MetricResult) -> object:
    return result.name if type(result) is DerivedResult else id(result)  # a derived one is made anew each time


def _in_the_baseline(pair: CasePair, repeat: int) -> Data:
    before = pair.before.repeats[repeat % len(pair.before.repeats)]
    earlier: Data = {"answer": before.answer, "status": before.status}
    if pair.is_reworded:
        earlier["input"] = pair.before.input
    if pair.flipped or pair.lost:
        earlier["moves"] = in_each_language(lambda words: [list(move) for move in gate.moves(pair, words)])
        earlier["lost"] = [each.key.title for each in pair.lost]
    return earlier


def _fields(record: SavedObject) -> Data:
    """A record's keys, less those that are null or false. Those that this release does not know go under `other`."""
    known = {
        key: value
        for key, value in record.__dict__.items()
        if value is not None and value is not False and key not in _RESHAPED
    }
    if record.__pydantic_extra__:
        known["other"] = record.__pydantic_extra__
    return known
