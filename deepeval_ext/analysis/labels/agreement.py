"""How far each metric's judge agrees with a person's labels."""

from dataclasses import dataclass
from typing import NamedTuple

from deepeval_ext.analysis.labels.correction import CorrectedRate, Stratum, corrected_pass_rate
from deepeval_ext.analysis.labels.label_file import Label
from deepeval_ext.analysis.labels.sampling import JudgedResult, Population, draw_sample
from deepeval_ext.analysis.labels.threshold import BestThreshold, best_threshold
from deepeval_ext.results.identity import MetricKey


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
    unlabelled_sample: tuple[int, int] | None
    """If the labels are no random sample of this run: the size of its own sample, and how many of that lack one."""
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
    labels: list[Label]
    """Those that give a verdict."""
    unmatched: list[Label]
    without_verdict: int
    """How many labels are of results that have no verdict."""
    repeated: int


def measure_agreement(population: Population) -> Agreement:
    labels = [label for label in population.labels.values() if label.passed is not None]
    unmatched = [label for label in labels if label.id not in population.ids]
    return Agreement(
        metrics=[_of_metric(key, of, population.labels, bool(unmatched)) for key, of in population.by_metric.items()],
        labels=labels,
        unmatched=unmatched,
        without_verdict=sum(label.id not in population.judged for label in labels) - len(unmatched),
        repeated=population.repeated,
    )


def _of_metric(key: MetricKey, results: list[JudgedResult], labels: dict[str, Label], mixed: bool) -> MetricAgreement:
    answered = [each for each in results if each.id in labels and labels[each.id].answer]
    labelled = [(each, labels[each.id]) for each in answered if labels[each.id].passed is not None]

    def stratum(verdict: bool, among: list[JudgedResult]) -> Stratum:
        answers = [labels[each.id].answer for each in among if each.passed is verdict]
        passed = answers.count("pass")
        return Stratum(sum(each.passed is verdict for each in results), passed + answers.count("fail"), passed)

    sample = _sample_to_go_by(results, answered, labels, mixed)
    lacking = len({each.id for each in sample} - {each.id for each in answered})
    wrong = [Disagreement(each, label.note) for each, label in labelled if each.passed != label.passed]
    return MetricAgreement(
        key=key,
        passes=stratum(True, answered),
        failures=stratum(False, answered),
        false_passes=[each for each in wrong if each.judged.passed],
        false_fails=[each for each in wrong if not each.judged.passed],
        corrected=None if lacking else corrected_pass_rate(stratum(True, sample), stratum(False, sample)),
        unlabelled_sample=(len(sample), lacking) if lacking else None,
        best_threshold=best_threshold(
            [(each.result, bool(label.passed)) for each, label in labelled], [each.result for each in results]
        ),
    )


def _sample_to_go_by(
    results: list[JudgedResult], answered: list[JudgedResult], labels: dict[str, Label], mixed: bool
) -> list[JudgedResult]:
    """The labels that outlast a change are those of the outputs that stayed, which are no random sample.

    So labels from a review, and those `mixed` with another run's, count only as far as they are this run's own sample.
    """
    reviewed = {size for each in answered if (size := labels[each.id].sample_size)}
    if len(answered) in (0, len(results)) or not (reviewed or mixed):
        return answered
    ids, sizes = {each.id for each in answered}, sorted(reviewed or [max(2, len(answered))], reverse=True)
    samples = [draw_sample(results, size) for size in sizes]
    return next((sample for sample in samples if ids.issuperset(each.id for each in sample)), samples[0])
