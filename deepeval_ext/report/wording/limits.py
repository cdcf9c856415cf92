"""A run against its limits, in words."""

from collections import Counter
from pathlib import Path

from deepeval_ext.analysis.gates.limits import CostFinding, LimitCheck, LimitVerdict, RateFinding
from deepeval_ext.report import figures
from deepeval_ext.report.document import Block, Cell, Document, Items, Table, Tone
from deepeval_ext.report.wording import runs
from deepeval_ext.report.wording.hyperparameters import group_names
from deepeval_ext.report.words import Words

_TONES: dict[LimitVerdict, Tone] = {"passed": "good", "missed": "bad", "inconclusive": "open"}


def document(checked: LimitCheck, path: Path, words: Words) -> Document:
    groups = list(dict.fromkeys(finding.group for finding in checked.rates if finding.group))
    names = dict(zip(groups, group_names(groups, None, words), strict=True))
    rows = [_rate_row(finding, names[finding.group] if finding.group else None, words) for finding in checked.rates]
    rows += [_cost_row(checked.cost, words)] if checked.cost else []
    headings = [words("check.what"), words("check.found"), words("check.limit"), words("verdict")]
    blocks: list[Block] = [Cell(words("summary.runs", n=1, runs=words.quote(str(path), 1000)))]
    blocks += [Table(headings, rows)] if rows else []
    blocks += runs.errors("", checked.run, words)
    headline = Cell(words(f"check.{checked.verdict}"), _TONES[checked.verdict])
    return Document(headline, Items("", _reasons(checked, rows, words)), blocks)


def _rate_row(finding: RateFinding, group: str | None, words: Words) -> list[Cell]:
    what = words("check.cases") if finding.metric is None else words("check.metric", metric=words.quote(finding.metric))
    rate = finding.passed / finding.verdicts if finding.verdicts else None
    found = words("check.rate", rate=figures.percent(rate, finding.limit), passed=finding.passed, n=finding.verdicts)
    return [
        Cell(what + (words("aside", text=words.quote(group)) if group else "")),
        Cell(words("check.no_verdict") if rate is None else found),
        Cell(words("check.at_least", limit=f"{100 * finding.limit:.10g}%")),
        _verdict(finding.verdict, words),
    ]


def _cost_row(finding: CostFinding, words: Words) -> list[Cell]:
    return [
        Cell(words("cost")),
        Cell(words("not_recorded") if finding.cost is None else figures.money(finding.cost, finding.limit)),
        Cell(words("check.at_most", limit=f"${finding.limit:.10g}")),
        _verdict(finding.verdict, words),
    ]


def _verdict(verdict: LimitVerdict, words: Words) -> Cell:
    return Cell(words(f"limit.{verdict}"), _TONES[verdict])


def _reasons(checked: LimitCheck, rows: list[list[Cell]], words: Words) -> list[str]:
    found = [
        words("check.line", what=what.text, found=value.text, limit=limit.text)
        for what, value, limit, verdict in rows
        if verdict.tone != "good"
    ]
    if checked.run.info.status == "interrupted":
        found.append(words("interrupted"))
    if (selection := checked.run.info.selection) and selection.arguments:
        found.append(words("check.subset", selection=words.quote(selection.arguments)))
    if not checked.has_results:
        found.append(words("check.no_results"))
    found += runs.too_many_errors(checked.errors, checked.limits.errors, words)
    if checked.cost and checked.cost.unpriced:
        found.append(words("check.unpriced", n=checked.cost.unpriced))
    counts = Counter("flaky" if case.flaky else case.verdict for case in checked.run.cases)
    left_out = [words(f"count.{kind}", n=counts[kind]) for kind in ("flaky", "unjudged", "skipped") if counts[kind]]
    if left_out and checked.limits.pass_rate is not None:
        found.append(words("check.left_out", cases=words.join(left_out)))
    return found
