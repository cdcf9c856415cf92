"""The ways in which the HTML page can group its cases, with the paired tests of their variants already made."""

from functools import cache
from typing import Any

from deepeval_ext.analysis.pairing.changes import CasePair
from deepeval_ext.analysis.summaries.groups import CasesByRun, Group, keys_worth_grouping_by
from deepeval_ext.analysis.summaries.variants import Grouping, Variant, group_runs, variants_of_each_case
from deepeval_ext.report.page_rows import positions
from deepeval_ext.report.wording import summary
from deepeval_ext.report.words import Words, in_each_language
from deepeval_ext.results.identity import MetricKey

Data = dict[str, Any]
_MOST_VALUES = 50
_MOST_KEYS = 20


def groupings(runs: CasesByRun, key: str | None) -> list[Data]:
    """The one that the page opens with comes first."""
    offered = keys_worth_grouping_by(runs, _MOST_VALUES)[:_MOST_KEYS]
    plain = "run" if len(runs) > 1 else None
    rows = positions(runs)
    keys = dict.fromkeys([plain if key is None else key, plain, *offered])
    pair = cache(CasePair)  # every key pairs the same cases of two variants again
    return [_grouping(group_runs(runs, each, pair), rows) for each in keys]


def _grouping(grouping: Grouping, rows: dict[int, int]) -> Data:
    names = in_each_language(lambda words: summary.names_of(grouping, words))
    groups = {group: number for number, group in enumerate(names["en"])}

    def describe(group: Group) -> Data:
        variant = grouping.variants.get(group)
        return {
            "name": {language: named[group] for language, named in names.items()},
            "cases": [[rows[id(repeat)] for repeat in case.repeats] for case in group.cases],
            "against": variant and groups[variant.against],
            "tests": [_tests(variant, metric) for metric in variant.tests] if variant else [],
        }

    def texts(words: Words) -> Data:
        return {"standings": summary.standings(grouping, words), "legend": summary.legend(grouping, words)}

    return {
        "key": grouping.key or "",
        "groups": [describe(group) for group in groups],
        # Each case of several variants: the group and the row of each, and the metrics on which they disagree.
        "shared": [
            ([(groups[g], rows[id(case.first)]) for g, case in cases.items() if g in groups], [k.title for k in keys])
            for cases, keys in variants_of_each_case(grouping)
        ],
        "left_out": len(grouping.groups) - len(groups),
        "texts": in_each_language(texts) if grouping.variants else None,
    }


def _tests(variant: Variant, metric: MetricKey) -> Data:
    return {
        "metric": metric.title,
        "standing": variant.standing_for(metric).replace(" ", "_"),
        "difference": in_each_language(lambda words: summary.difference(variant, metric, words)),
    }
