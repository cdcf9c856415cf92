"""How far each metric's judge agrees with a person's labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from deepeval_ext.analysis.labels.correction import CorrectedRate, Stratum, corrected_pass_rate
from deepeval_ext.analysis.labels.label_file import Label
from deepeval_ext.analysis.labels.sampling import JudgedResult, population_of
from deepeval_ext.analysis.labels.threshold import BestThreshold, best_threshold
from deepeval_ext.results.identity import MetricKey
from deepeval_ext.results.run import SavedRun


class Disagreement(NamedTuple):
    judged: JudgedResult
    note: str


@dataclass(frozen=True)
class MetricAgreement:
    key: MetricKey
    passes: Stratum
    failures: Stratum
    false_passes: list[Disagreement]
    false_fails: list[Disagreement]
    corrected: CorrectedRate | None
    best_threshold: BestThreshold | None

    @property
    def results(self) -> int:
        return self.passes.size + self.failures.size

    @property
    def labelled(self) -> int:
        return self.passes.labelled + self.failures.labelled

    @property
    def agreed(self) -> int:
        return self.passes.passed_by_person + self.failures.failed_by_person

    @property
    def judge_pass_rate(self) -> float:
        return self.passes.size / self.results

    @property
    def kappa(self) -> float | None:
        """Cohen's κ over the labelled results. None if judge and person gave one and the same verdict throughout."""
        total, passed = self.labelled, self.passes.passed_by_person + self.failures.passed_by_person
        by_chance = self.passes.labelled * passed + self.failures.labelled * (total - passed)
        return (total * self.agreed - by_chance) / (total**2 - by_chance) if total**2 != by_chance else None


@dataclass(frozen=True)
class Agreement:
    metrics: list[MetricAgreement]
    labels: int
    unmatched: list[int]
    """The rows of the labels that match no result."""
    without_verdict: int
    """How many labels are of results that have no verdict."""
    repeated: int


def measure_agreement(run: SavedRun, labels: Mapping[str, Label]) -> Agreement:
    population = population_of(run)
    known = {each.id for results in population.by_metric.values() for each in results} | population.without_verdict
    return Agreement(
        metrics=[_of_metric(key, results, labels) for key, results in population.by_metric.items()],
        labels=len(labels),
        unmatched=[label.row for result_id, label in labels.items() if result_id not in known],
        without_verdict=len(population.without_verdict.intersection(labels)),
        repeated=population.repeated,
    )


def _of_metric(key: MetricKey, results: list[JudgedResult], labels: Mapping[str, Label]) -> MetricAgreement:
    labelled = [(each, labels[each.id]) for each in results if each.id in labels]

    def stratum(verdict: bool) -> Stratum:
        given = [label.passed for each, label in labelled if each.passed is verdict]
        return Stratum(sum(each.passed is verdict for each in results), len(given), sum(given))

    passes, failures = stratum(True), stratum(False)
    wrong = [Disagreement(each, label.note) for each, label in labelled if each.passed != label.passed]
    return MetricAgreement(
        key=key,
        passes=passes,
        failures=failures,
        false_passes=[each for each in wrong if each.judged.passed],
        false_fails=[each for each in wrong if not each.judged.passed],
        corrected=corrected_pass_rate(passes, failures),
        best_threshold=best_threshold(
            [(each.result, label.passed) for each, label in labelled], [each.result for each in results]
        ),
    )
