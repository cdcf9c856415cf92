"""The judges' agreement with a person's labels, as plain data for the page's script."""

from typing import Any

from deepeval_ext.analysis.labels.agreement import Agreement, Disagreement, MetricAgreement
from deepeval_ext.analysis.summaries.groups import CasesByRun
from deepeval_ext.report.page_rows import positions
from deepeval_ext.report.wording import agreement as wording
from deepeval_ext.report.words import Words, in_each_language

Data = dict[str, Any]


def agreement_section(agreement: Agreement, runs: CasesByRun) -> Data:
    rows = positions(runs)

    def line(wrong: Disagreement, words: Words) -> Data:
        texts = {"subject": wording.subject(wrong, words), "grounds": wording.grounds(wrong, words)}
        return {"row": rows[id(wrong.judged.case)], **texts}

    def card(metric: MetricAgreement, words: Words) -> Data:
        matrix = wording.matrix(metric, words)
        return {
            "name": metric.key.title,
            "facts": list(wording.facts(metric, words)),
            "headings": matrix.headings,
            "rows": [[cell.text for cell in row] for row in matrix.rows],
            "disagreements": [
                (words("counted", heading=heading, n=len(wrong)), [line(each, words) for each in wrong])
                for heading, wrong in wording.disagreements(metric, words)
                if wrong
            ],
        }

    def texts(words: Words) -> Data:
        metrics = [card(metric, words) for metric in agreement.metrics if metric.labelled]
        return {"metrics": metrics, "notes": wording.notes(agreement, words)}

    return in_each_language(texts)
