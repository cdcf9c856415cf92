"""The results that a person can label, and the sample of them to review."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from deepeval_ext.analysis.labels.label_file import Label, one_for_each_result
from deepeval_ext.results.case import MetricResult, SavedCase, Span
from deepeval_ext.results.identity import MetricKey, metric_key
from deepeval_ext.results.result_ids import result_ids, spans_by_result, version_1_ids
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


class Population:
    """A run's results, with the labels that were given to any result."""

    def __init__(self, run: SavedRun, labels: list[Label]) -> None:
        ids = result_ids(run.cases)
        results = ((case, step, result) for case in run.cases for step, result in case.results())
        self.ids = set(ids)
        self.judged: dict[str, JudgedResult] = {}
        """The first verdict under each ID. One label would answer for all of them, and is one piece of evidence."""
        self.repeated = 0
        """How many later verdicts that leaves out."""
        self.by_metric: dict[MetricKey, list[JudgedResult]] = {}
        for result_id, (case, step, result) in zip(ids, results, strict=True):
            if result_id in self.judged:
                self.repeated += result.status in ("passed", "failed")
            elif (status := result.status) in ("passed", "failed"):
                entry = self.judged[result_id] = JudgedResult(result_id, case, step, result, status == "passed")
                self.by_metric.setdefault(metric_key(case, step, result), []).append(entry)
        if run.result_id_version == 1 and not self.ids.issuperset(label.id for label in labels):
            labels = self._under_current_ids(labels, zip(version_1_ids(run.cases), ids, strict=True))
        self.labels = one_for_each_result(labels)

    def _under_current_ids(self, labels: list[Label], old_and_new: Iterable[tuple[str, str]]) -> list[Label]:
        """Of the results that shared an ID of version 1, a review showed the first that has a verdict."""
        current: dict[str, str] = {}
        for old, new in sorted(old_and_new, key=lambda ids: ids[1] not in self.judged):
            current.setdefault(old, old if old in self.ids else new)
        return [label._replace(id=current.get(label.id, label.id)) for label in labels]


def draw_sample(results: list[JudgedResult], size: int) -> list[JudgedResult]:
    """Half passes and half failures. Where one verdict has too few, the other makes up the number.

    Each verdict's results are taken in a random order that every run shares, so a larger sample holds a smaller one.
    That is not the order of their IDs, or the rarer verdict could be told by its higher IDs.
    """
    shuffled = sorted(results, key=lambda each: sha256(each.id.encode()).digest())
    passes = [each for each in shuffled if each.passed]
    failures = [each for each in shuffled if not each.passed][: max(size // 2, size - len(passes))]
    return sorted(passes[: size - len(failures)] + failures, key=lambda each: each.id)
