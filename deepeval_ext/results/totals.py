"""The run-level figures of DeepEval's format, worked out from the cases' JSON."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

SPAN_KINDS = ("agent", "tool", "retriever", "llm", "base")
Json = Mapping[str, Any]


def spans(case: Json) -> Iterator[tuple[str, Json]]:
    """Each span of a case's trace, with its kind."""
    trace = case.get("trace") or {}
    for kind in SPAN_KINDS:
        for span in trace.get(f"{kind}Spans") or ():
            yield kind, span


def results(case: Json) -> Iterator[Any]:
    """A case's own metric results, then those of its spans."""
    yield from case.get("metricsData") or ()
    for _, span in spans(case):
        yield from span.get("metricsData") or ()


def totals(cases: Iterable[Json]) -> dict[str, Any]:
    """`metricsScores`, `traceMetricsScores`, `testPassed`, `testFailed` and `evaluationCost`."""
    by_metric: dict[str, Any] = {}
    by_span: dict[str, dict[str, dict[str, Any]]] = {kind: {} for kind in SPAN_KINDS}
    figures: dict[str, Any] = {"testPassed": 0, "testFailed": 0}
    for case in cases:
        for result in case.get("metricsData") or ():
            _count(by_metric, result)
        for kind, span in spans(case):
            for result in span.get("metricsData") or ():
                _count(by_metric, result)
                _count(by_span[kind].setdefault(span.get("name") or "", {}), result)
        if case.get("success") is not None and case.get("status") != "skipped":
            figures["testPassed" if case["success"] else "testFailed"] += 1
        if isinstance(case.get("evaluationCost"), int | float):
            figures["evaluationCost"] = figures.get("evaluationCost", 0) + case["evaluationCost"]
    traced = {"traceMetricsScores": by_span} if any(by_span.values()) else {}
    return {"metricsScores": list(by_metric.values()), **traced, **figures}


def _count(table: dict[str, Any], result: Json) -> None:
    name = result["name"]
    row = table.setdefault(name, {"metric": name, "scores": [], "passes": 0, "fails": 0, "errors": 0})
    if result.get("score") is None or result.get("success") is None:
        row["errors"] += 1
    else:
        row["scores"].append(result["score"])
        row["passes" if result["success"] else "fails"] += 1
