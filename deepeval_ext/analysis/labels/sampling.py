"""The results that a person can label, and the sample of them to review."""

from typing import NamedTuple

from deepeval_ext.results.case import MetricResult, SavedCase, Span
from deepeval_ext.results.identity import MetricKey, metric_key
from deepeval_ext.results.result_ids import result_ids, spans_by_result
from deepeval_ext.results.run import SavedRun


class JudgedResult(NamedTuple):
    id: str
    case: SavedCase
    step: str
    result: MetricResult
    passed: bool

    @property
    def span(self) -> Span | None:
        """The step that was judged, unless it was the case itself."""
        return spans_by_result(self.case).get(id(self.result))


class Population(NamedTuple):
    by_metric: dict[MetricKey, list[JudgedResult]]
    """The first verdict under each ID. One label would answer for all of them, and is one piece of evidence."""
    repeated: int
    """How many later verdicts that leaves out."""
    without_verdict: set[str]
    """The IDs that have no verdict, such as those of errors."""


def population_of(run: SavedRun) -> Population:
    by_metric: dict[MetricKey, list[JudgedResult]] = {}
    judged, unjudged, repeated = set[str](), set[str](), 0
    for case in run.cases:
        results = case.results()
        for result_id, (step, result) in zip(result_ids(case, results), results, strict=True):
            if (status := result.status) not in ("passed", "failed"):
                unjudged.add(result_id)
            elif result_id in judged:
                repeated += 1
            else:
                judged.add(result_id)
                entry = JudgedResult(result_id, case, step, result, status == "passed")
                by_metric.setdefault(metric_key(case, step, result), []).append(entry)
    return Population(by_metric, repeated, unjudged - judged)


def draw(results: list[JudgedResult], size: int) -> list[JudgedResult]:
    """Half passes and half failures. Where one verdict has too few, the other makes up the number.

    An ID is a hash, so the order of IDs is a random one that every run shares: a larger sample holds a smaller one.
    """
    shuffled = sorted(results, key=lambda each: each.id)
    passes, failures = ([each for each in shuffled if each.passed is verdict] for verdict in (True, False))
    sample = failures[: max(size // 2, size - len(passes))]
    sample += passes[: size - len(sample)]
    # In the order that drew them, the rarer verdict would gather at the end, where a reviewer could guess it.
    return sorted(sample, key=lambda each: each.id[::-1])
