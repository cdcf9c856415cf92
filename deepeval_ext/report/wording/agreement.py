"""A judge's agreement with a person, in words."""

from collections.abc import Iterator
from pathlib import Path

from deepeval_ext.analysis.labels.agreement import Agreement, Disagreement, MetricAgreement
from deepeval_ext.report import figures
from deepeval_ext.report.document import Block, Cell, Document, Items, Table, listing
from deepeval_ext.report.wording.runs import case_title
from deepeval_ext.report.words import Words
from deepeval_ext.results.questions import subject_of
from deepeval_ext.results.run import SavedRun
from deepeval_ext.results.saved_object import as_text

_MOST_ROWS_NAMED = 10
_LONGEST_REASON = 300


def document(agreement: Agreement, path: Path, run: SavedRun, words: Words) -> Document:
    blocks: list[Block] = [Cell(words("summary.runs", n=1, runs=words.quote(str(path), 1000)))]
    if run.info.status == "interrupted":
        blocks.append(Cell(words("interrupted"), "open"))
    for metric in (metric for metric in agreement.metrics if metric.labelled):
        lines = [words("agreement.fact", name=name, value=value) for name, value in facts(metric, words)]
        blocks += [Items(words.quote(metric.key.title), lines), matrix(metric, words)]
        for heading, wrong in disagreements(metric, words):
            blocks += listing(heading, wrong, lambda each: _describe(each, words), words)
    return Document(Cell(words("agreement")), Items("", notes(agreement, words)), blocks)


def facts(metric: MetricAgreement, words: Words) -> Iterator[tuple[str, str]]:
    yield words("agreement.labelled"), words("agreement.of", part=metric.labelled, n=metric.results)
    yield words("agreement.kappa"), words("agreement.no_kappa") if metric.kappa is None else _kappa(metric.kappa)
    yield words("agreement.judge_rate"), figures.percent(metric.judge_pass_rate)
    corrected = metric.corrected
    rate = figures.rate(corrected.estimate, (corrected.low, corrected.high)) if corrected else None
    yield words("agreement.corrected"), rate or why_uncorrected(metric, words)
    if best := metric.best_threshold:
        key = "agreement.threshold_kept" if best.is_current else "agreement.threshold_moved"
        value = words(key, threshold=f"{best.threshold:.15g}", agreed=best.agreed, n=metric.labelled, now=metric.agreed)
        yield words("agreement.threshold"), value


def _kappa(kappa: float) -> str:
    return f"{kappa:.{figures.places_apart(kappa, 1, 2)}f}"


def why_uncorrected(metric: MetricAgreement, words: Words) -> str:
    if not metric.labelled:
        return words("agreement.no_labels")
    if metric.unlabelled_sample:
        size, lacking = metric.unlabelled_sample
        return words("agreement.unlabelled_sample", n=lacking, size=size, flag=words.escape(f"--review {max(2, size)}"))
    return words("agreement.no_pass_labels" if metric.passes.lacks_labels else "agreement.no_failure_labels")


def matrix(metric: MetricAgreement, words: Words) -> Table:
    rows = [
        [Cell(words(key)), Cell(f"{stratum.passed_by_person:,}"), Cell(f"{stratum.failed_by_person:,}")]
        for key, stratum in [("agreement.judge_passed", metric.passes), ("agreement.judge_failed", metric.failures)]
    ]
    return Table(["", words("agreement.person_passed"), words("agreement.person_failed")], rows, (1, 2))


def disagreements(metric: MetricAgreement, words: Words) -> list[tuple[str, list[Disagreement]]]:
    return [
        (words("agreement.false_passes"), metric.false_passes),
        (words("agreement.false_fails"), metric.false_fails),
    ]


def subject(wrong: Disagreement, words: Words) -> str:
    case, span = wrong.judged.case, wrong.judged.span
    sought = (f"{name}={as_text(value)}" for name, value in subject_of(wrong.judged.result.params).items())
    which = words.join(words.quote(part, 80) for part in (wrong.judged.step, *sought) if part)  # it may have namesakes
    title = words.quote(case_title(case)) + (words("aside", text=which) if which else "")
    output = span.answer if span else case.question and case.answer  # with no input, the title has the output
    return f"{title} → {words.quote(output, 80)}" if output else title


def grounds(wrong: Disagreement, words: Words) -> str:
    """What the judge said, and what the person noted."""
    result = wrong.judged.result
    reason = words.quote(result.reason, _LONGEST_REASON) if result.reason else words("agreement.no_reason")
    said = words("agreement.judge_said", score=figures.number(result.score, result.threshold), reason=reason)
    return f"{said} — {words('agreement.note', note=words.quote(wrong.note))}" if wrong.note else said


def _describe(wrong: Disagreement, words: Words) -> str:
    return f"{subject(wrong, words)} — {grounds(wrong, words)}"


def notes(agreement: Agreement, words: Words) -> list[str]:
    """What became of the labels, and what the figures rest on."""
    used = sum(metric.labelled for metric in agreement.metrics)
    found = [words("agreement.used", used=used, n=len(agreement.labels))]
    if rows := agreement.unmatched:
        has_several_files = len({label.path for label in agreement.labels}) > 1
        places = [words.quote(f"{each.path}:{each.row}") if has_several_files else str(each.row) for each in rows]
        named = words.join([*places[:_MOST_ROWS_NAMED], *(["…"] if rows[_MOST_ROWS_NAMED:] else [])])
        found.append(words("agreement.unmatched", n=len(rows), rows=named))
    if agreement.without_verdict:
        found.append(words("agreement.without_verdict", n=agreement.without_verdict))
    if unlabelled := [words.quote(metric.key.title) for metric in agreement.metrics if not metric.labelled]:
        found.append(words("agreement.unlabelled", metrics=words.join(unlabelled)))
    if agreement.repeated:
        found.append(words("agreement.repeated", n=agreement.repeated))
    if used:
        found.append(words("agreement.kappa_note"))
    if any(metric.corrected for metric in agreement.metrics):
        found.append(words("agreement.corrected_note"))
    if any(metric.best_threshold for metric in agreement.metrics):
        found.append(words("agreement.threshold_note"))
    return found
