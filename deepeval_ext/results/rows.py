"""A run as a table: one record per metric result."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from deepeval_ext.results.case import SavedCase
from deepeval_ext.results.result_ids import result_ids

# A dict under one of these names gets a column per key. Any other nested value is one cell of JSON.
_SPREAD = {"params", "metadata", "hyperparameters", "pytest", "extra"}
_SPREAD |= {"extra.breakdown", "extra.evidence", "extra.judge"}


def records(
    cases: list[SavedCase], run_id: str | None, hyperparameters_of: Callable[[SavedCase], dict[str, Any]]
) -> Iterator[dict[str, Any]]:
    for number, case in enumerate(cases, 1):
        captioned = case.captioned_results()
        ids = result_ids(case, [(step, result) for _, step, result in captioned])
        for result_id, (caption, step, result) in zip(ids, captioned, strict=True):
            params = result.params
            yield {
                "case": number,
                "name": case.given_name or case.name,
                "case_status": case.status,
                "input": case.question,
                "actual_output": case.answer,
                "expected_output": case.expected_output or case.expected_outcome,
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
                "context": case.context,
                "retrieval_context": case.retrieval_context,
                "tags": case.tags,
                "test": case.pytest and case.pytest.node_id,
                "repeat": case.pytest and case.pytest.repeat,
                "run_id": run_id,
                "id": result_id,
                "params": params,
                "extra": {key: value for key, value in (result.extra or {}).items() if key != "params" or not params},
                "metadata": case.metadata or {},
                "hyperparameters": hyperparameters_of(case),
                "pytest": (case.pytest and case.pytest.params) or {},
            }


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The record with dotted keys, and only strings, numbers, booleans and None as values."""
    row: dict[str, Any] = {}
    for key, value in record.items():
        column = prefix + key
        if isinstance(value, dict) and column in _SPREAD:
            row |= flatten(value, f"{column}.")
        else:
            row[column] = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
    return row
