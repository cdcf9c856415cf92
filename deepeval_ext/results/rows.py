"""A run as a table: one record per metric result."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from deepeval_ext.results.case import SavedCase, Span
from deepeval_ext.results.result_ids import result_ids, spans_by_result

# A dict under one of these names gets a column per key. Any other nested value is one cell of JSON.
_SPREAD = {"params", "metadata", "hyperparameters", "pytest", "extra"}
_SPREAD |= {"extra.breakdown", "extra.evidence", "extra.judge", "extra.question"}
_NESTED = (dict, list)
_encode = json.JSONEncoder(ensure_ascii=False).encode


def records(
    cases: list[SavedCase], about_run: dict[str, Any], hyperparameters_of: Callable[[SavedCase], dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    ids = iter(result_ids(cases))
    for number, case in enumerate(cases, 1):
        spans = spans_by_result(case)
        own_texts = {"input": case.question, "actual_output": case.answer, "expected_output": case.expected}
        name, verdict, test = case.given_name or case.name, case.verdict, case.pytest
        for caption, step, result in case.captioned_results():
            params, span = result.params, spans.get(id(result))
            judged = span or case
            yield {
                "case": number,
                "name": name,
                "case_status": verdict,
                **(_texts_of(span) if span else own_texts),
                "metric": result.name,
                "label": caption,
                "step": step or None,
                "status": result.status,
                "success": result.success,
                "score": result.score,
                "threshold": result.threshold,
                "reason": result.reason,
                "error": result.error,
                "evaluation_model": result.evaluation_model,
                "evaluation_cost": result.evaluation_cost,
                "token_cost": case.token_cost,
                "completion_time": case.completion_time,
                "context": judged.context,
                "retrieval_context": judged.retrieval_context,
                "tags": case.tags,
                "test": test and test.node_id,
                "repeat": test and test.repeat,
                **about_run,
                "id": next(ids),
                "params": params,
                "extra": {key: value for key, value in (result.extra or {}).items() if key != "params" or not params},
                "metadata": case.metadata or {},
                "hyperparameters": hyperparameters_of(case),
                "pytest": (test and test.params) or {},
            }


def _texts_of(span: Span) -> dict[str, str | None]:
    return {"input": span.question, "actual_output": span.answer, "expected_output": span.expected_output}


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The record with dotted keys, and only strings, numbers, booleans and None as values."""
    row: dict[str, Any] = {}
    for key, value in record.items():
        column = prefix + key
        if not isinstance(value, _NESTED):
            row[column] = value
        elif isinstance(value, dict) and column in _SPREAD:
            row |= flatten(value, f"{column}.")
        else:
            row[column] = _encode(value)
    return row
