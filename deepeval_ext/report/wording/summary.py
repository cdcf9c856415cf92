"""Groups and variants in words."""

from collections import Counter
from collections.abc import Iterator, Mapping

from deepeval_ext.analysis.pairing.pooling import PooledResult
from deepeval_ext.analysis.summaries.groups import Group
from deepeval_ext.analysis.summaries.totals import (
    MetricSummary,
    Totals,
    disagreeing_repeats,
    summarise,
    totals_of_cases,
    verdict_of,
)
from deepeval_ext.analysis.summaries.variants import Grouping, Standing, Variant
from deepeval_ext.report import figures
from deepeval_ext.report.document import Block, Cell, Document, Items, Table, Tone, listing
from deepeval_ext.report.wording import runs as run_wording
from deepeval_ext.report.wording.gate import captions_of, state
from deepeval_ext.report.wording.hyperparameters import group_names
from deepeval_ext.report.words import Words
from deepeval_ext.results.identity import MetricKey, RepeatedCase
from deepeval_ext.results.run import SavedRun

MOST_GROUPS = 100
_TONES: dict[Standing, Tone] = {"better": "good", "worse": "bad", "cannot tell": ""}
_MOST_METRICS_NAMED = 8


def document(grouping: Grouping, runs: Mapping[str, SavedRun], words: Words) -> Document:
    names = names_of(grouping, words)
    blocks: list[Block] = [Cell(words("summary.runs", n=len(runs), runs=words.join(map(words.quote, list(runs)[:20]))))]
    if names:
        blocks += [_table(grouping, names, words), Cell(words("summary.legend"), "quiet")]
    if left_out := len(grouping.groups) - len(names):
        blocks.append(Cell(words("summary.more_groups", n=left_out)))
    if grouping.variants:
        blocks.append(Cell(legend(grouping, words), "quiet"))
    blocks += _disagreeing_repeats(names, words)
    for name, run in runs.items():
        blocks += run_wording.errors(words.quote(name) if len(runs) > 1 else "", run, words)
        if run.info.status == "interrupted" and len(runs) > 1:
            blocks.append(Cell(f"{words.quote(name)}: {words('interrupted')}", "open"))
    gaps = run_wording.gaps(runs.values(), words)
    if grouping.variants:
        return Document(Cell(words("variants")), Items("", gaps + standings(grouping, words)), blocks)
    counts = Counter(case.status for run in runs.values() for case in run.cases)
    reasons = [words("cases_passed", passed=counts["passed"], n=counts.total())]
    if any(len(case.repeats) > 1 for group in grouping.groups for case in group.cases):
        reasons[0] += words("aside", text=words("each_repeat_counted"))
    return Document(run_wording.headline(verdict_of(*runs.values()), words), Items("", reasons + gaps), blocks)


def _disagreeing_repeats(names: dict[Group, str], words: Words) -> list[Items]:
    def describe(item: tuple[str, RepeatedCase, list[PooledResult]]) -> str:
        group, case, results = item
        states = (f"{words.quote(caption, 100)} {state(each, words)}" for each, caption in captions_of(results).items())
        aside = words("aside", text=words.quote(group)) if len(names) > 1 else ""
        title = words.quote(run_wording.case_title(case.first, case.name))
        return f"{title}{aside} — {words('semicolon').join(states)}"

    found = [(name, *item) for group, name in names.items() for item in disagreeing_repeats(group.cases).items()]
    return listing(words("disagreeing_repeats"), found, describe, words)


def names_of(grouping: Grouping, words: Words) -> dict[Group, str]:
    """The groups that there is room for, with their names, not yet quoted."""
    groups = grouping.groups[:MOST_GROUPS]
    return dict(zip(groups, group_names(groups, grouping.key, words), strict=True))


def legend(grouping: Grouping, words: Words) -> str:
    alpha = next(iter(grouping.variants.values())).alpha
    comparisons = sum(len(variant.tests) for variant in grouping.variants.values())
    return words("variants.legend", level=figures.confidence(alpha), n=comparisons)


def standings(grouping: Grouping, words: Words) -> list[str]:
    """A line for each variant, which ends in how it stands."""
    names = names_of(grouping, words)
    return [
        words(
            "variants.line",
            variant=words.quote(names[group]),
            first=words.quote(names[variant.against]),
            n=len(variant.pairs),
            detail=_detail(variant, words),
            standing=standing(variant.standing, words).text,
        )
        for group, variant in grouping.variants.items()
        if group in names
    ]


def _detail(variant: Variant, words: Words) -> str:
    parts = []
    for way in ("better", "worse"):
        if metrics := [words.quote(key.title, 60) for key in variant.tests if variant.standing_for(key) == way]:
            parts.append(words(f"variants.{way}_in", metrics=words.join(metrics[:_MOST_METRICS_NAMED])))
    if errors := sum(pair.errors for pair in variant.pairs):
        parts.append(words("variants.errors", n=errors))
    return words("aside", text=words("semicolon").join(parts)) if parts else ""


def standing(value: Standing, words: Words) -> Cell:
    return Cell(words(f"standing.{value.replace(' ', '_')}"), _TONES[value])


def difference(variant: Variant, metric: MetricKey, words: Words) -> list[str]:
    """The change in pass rate and, where it says something else, that in mean score."""
    _, score, rate = variant.tests[metric]
    lines = [words("variants.points", change=figures.pass_rate_change(rate))] if rate else []
    if score and not (rate and (score.difference, score.interval) == (rate.difference, rate.interval)):
        lines.append(words("variants.score", change=figures.score_change(score)))
    return lines


def _table(grouping: Grouping, names: dict[Group, str], words: Words) -> Table:
    headings = [f"{words.quote(grouping.key)} / {words('metric')}" if grouping.key else words("metric")]
    headings += map(words, ("cases", "pass_rate", "mean_score", "cost", "token_cost", "mean_completion_time"))
    headings += map(words, ("variants.difference", "verdict", "notes"))
    rows = [row for group, name in names.items() for row in _rows(group, name, grouping.variants.get(group), words)]
    kept = [n for n in range(len(headings)) if any(row[n].text not in ("", figures.NOTHING) for row in rows)]
    right = [kept.index(column) for column in (1, 3, 4, 5, 6) if column in kept]
    return Table([headings[column] for column in kept], [[row[column] for column in kept] for row in rows], right)


def _rows(group: Group, name: str, variant: Variant | None, words: Words) -> Iterator[list[Cell]]:
    """One for the group's cases as a whole, and one under it for each metric."""

    def row(title: Cell, totals: Totals, metric: MetricSummary | None) -> list[Cell]:
        against = [Cell(""), Cell("")]
        if variant and metric and metric.key in variant.tests:
            change = "\n".join(difference(variant, metric.key, words))
            against = [Cell(change), standing(variant.standing_for(metric.key), words)]
        texts = [
            f"{totals.cases:,}",
            figures.rate(totals.pass_rate, totals.interval),
            figures.number(metric.mean) if metric else "",
            figures.money(totals.cost),
            "" if totals.token_cost is None else figures.money(totals.token_cost),
            "" if totals.completion_time is None else words("time.s", s=figures.number(totals.completion_time)),
        ]
        return [title, *map(Cell, texts), *against, Cell(_remarks(totals, metric, words), "open")]

    yield row(Cell(words.quote(name), "strong"), totals_of_cases(group.cases), None)
    for metric in summarise(group.cases):
        yield row(Cell(f"  {words.quote(metric.key.title)}"), metric.totals, metric)


def _remarks(totals: Totals, metric: MetricSummary | None, words: Words) -> str:
    remarks = [words(f"count.{kind}", n=n) for kind, n in totals.counts.items() if kind not in ("passed", "failed")]
    if metric and metric.nothing_judged:
        remarks.append(words("count.nothing_judged", n=metric.nothing_judged))
    if metric and metric.lower_is_better:
        remarks.append(words("lower_is_better"))
    return words.join(remarks)
