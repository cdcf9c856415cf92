"""Making a run out of its cases, with the totals of DeepEval's format. A journal and a merge both end here."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from deepeval_ext.results.case import SPAN_KINDS, DerivedResult, MetricResult, SavedCase
from deepeval_ext.results.run import SCHEMA_VERSION, FailedTest, SavedRun


def build_run(
    fields: Mapping[str, Any],
    cases: list[SavedCase],
    superseded: Sequence[SavedCase] = (),
    unstarted: Sequence[SavedCase] = (),
    failures: Iterable[FailedTest] = (),
) -> SavedRun:
    """`fields` are the run's own keys, as the file spells them. The cases become the run's, and may be changed."""
    for case in (*cases, *superseded, *unstarted):
        if not case.hyperparameters or case.hyperparameters == fields.get("hyperparameters"):
            case.__dict__["hyperparameters"] = None
            case.model_fields_set.discard("hyperparameters")
    first_failures: dict[str, FailedTest] = {}
    for failure in failures:
        first_failures.setdefault(failure.node_id, failure)
    run = SavedRun.model_validate(
        {
            "schemaVersion": SCHEMA_VERSION,
            "resultIdVersion": 2,
            **fields,
            "testCases": [case for case in cases if case.turns is None],
            "conversationalTestCases": [case for case in cases if case.turns is not None],
            **({"supersededTestCases": list(superseded)} if superseded else {}),
            **({"unstartedTestCases": list(unstarted)} if unstarted else {}),
            "failedTests": list(first_failures.values()),
            **_totals(cases),
        }
    )
    if (cost := run.cost) is not None:
        run.evaluation_cost = cost
    return run


def _totals(cases: list[SavedCase]) -> dict[str, Any]:
    by_metric: dict[str, Any] = {}
    by_span: dict[str, dict[str, dict[str, Any]]] = {kind: {} for kind in SPAN_KINDS}
    for case in cases:
        for _, result in case.results():
            if not isinstance(result, DerivedResult):
                _count(by_metric, result)
        for kind in SPAN_KINDS if case.trace else ():
            for span in case.trace.spans_of(kind) if case.trace else ():
                for result in span.metrics_data or ():
                    _count(by_span[kind].setdefault(span.name or "", {}), result)
    verdicts = [case.success for case in cases if case.status != "skipped"]
    return {
        "metricsScores": list(by_metric.values()),
        **({"traceMetricsScores": by_span} if any(by_span.values()) else {}),
        "testPassed": verdicts.count(True),
        "testFailed": verdicts.count(False),
    }


def _count(table: dict[str, Any], result: MetricResult) -> None:
    row = table.setdefault(result.name, {"metric": result.name, "scores": [], "passes": 0, "fails": 0, "errors": 0})
    if result.score is None or result.success is None:
        row["errors"] += 1
    else:
        row["scores"].append(result.score)
        row["passes" if result.success else "fails"] += 1
