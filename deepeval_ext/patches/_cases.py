"""One finished case, as it goes into the journal."""

from enum import Enum
from typing import Any

from pydantic import BaseModel

from deepeval_ext.measuring.measurement import Measurement
from deepeval_ext.measuring.scopes import Case
from deepeval_ext.patches.measurements import NOT_MEASURED
from deepeval_ext.patching import find
from deepeval_ext.results.case import SPAN_KINDS
from deepeval_ext.results.secrets import MASK, Secrets
from deepeval_ext.results.values import case_to_json

_FREE_FORM = ("metadata", "additional_metadata", "trace", "tools_called", "expected_tools", "turns")
_KEPT_AS_THEY_ARE = {"extra", "expectations", "images_mapping", "multimodal_input", "multimodal_input_actual_output"}


def is_conversation(api_case: Any) -> bool:
    return hasattr(api_case, "turns")


def spans_of(api_case: Any) -> list[Any]:
    trace = getattr(api_case, "trace", None)
    return [span for kind in SPAN_KINDS for span in getattr(trace, f"{kind}_spans", None) or ()]


def settle(case: Case, api_case: Any, raised: BaseException | None = None) -> str | None:
    """Add the measurements that DeepEval dropped when one raised, and return the case's status.

    None means that there is nothing to save.
    """
    skipped = False
    for key, measurement in list(case.unreported.items()):
        if raised is None and _was_skipped(measurement):
            skipped = True
        else:
            case.unreported[id(measurement.metric)] = case.unreported.pop(key)
            api_case.update_metric_data(find("create_metric_data", "evaluate")(measurement.metric))
    trace = getattr(api_case, "trace", None)
    everything = [data for holder in (api_case, *spans_of(api_case)) for data in holder.metrics_data or ()]
    measured = [data for data in everything if data.error != NOT_MEASURED]
    app_failed = "ERRORED" in str(getattr(trace, "status", ""))
    if raised or (not measured and (everything or app_failed)):
        api_case.success = False
        return "errored"
    measured += case.classifications
    if not measured:
        return "skipped" if skipped else "unjudged" if trace else None
    if any(data.error is not None and not getattr(data, "flaky", False) for data in measured):
        return "errored"
    if api_case.success is False or any(label.success is False for label in case.classifications):
        return "failed"
    return "passed" if any(data.success is not None for data in measured) else "unjudged"


def _was_skipped(measurement: Measurement) -> bool:
    lacked_params = type(measurement.error).__name__ == "MissingTestCaseParamsError"
    if lacked_params and not measurement.is_async:  # the flag is not set in 2.x, and a span's is soon reset
        return True
    return bool(measurement.metric.skipped) and (lacked_params or measurement.error is None)


def to_record(case: Case, api_case: Any, status: str) -> dict[str, Any]:
    # Cleaned first, because pydantic's dump forgets the field names of a named tuple.
    cleaned = _cleaned(api_case, case.secrets) if _has_free_form(api_case) else api_case
    record: dict[str, Any] = case_to_json(cleaned, case.secrets)
    if case.classifications:  # DeepEval leaves these out of its run, and out of the `success` that it saves
        record["classifications"] = case_to_json(case.classifications, case.secrets)
        record["success"] = api_case.success and all(label.success is not False for label in case.classifications)
    for turn in [record, *record.get("testCases", ())]:
        turn.pop("instance_id", None)  # DeepEval 2 removes these two before it saves
        turn.pop("conversational_instance_id", None)
    if status == "skipped":
        record["success"] = False if is_conversation(api_case) else None  # DeepEval's loader wants a bool there
    return record | {"status": status}


def for_deepeval(api_case: Any, record: dict[str, Any], secrets: Secrets) -> Any:
    """The case that DeepEval keeps, for its own files and uploads: like ours, free of secrets and cycles."""
    return _cleaned(api_case, secrets) if _has_free_form(api_case) or MASK in str(record) else api_case


def _has_free_form(api_case: Any) -> bool:
    return any(map(vars(api_case).get, _FREE_FORM))


def _cleaned(value: Any, secrets: Secrets) -> Any:
    if isinstance(value, Enum):
        return value
    if _is_deepevals_model(value):
        fields = {name: item for name, item in vars(value).items() if name not in _KEPT_AS_THEY_ARE}
        return value.model_copy(update={name: _cleaned(item, secrets) for name, item in fields.items()})
    if isinstance(value, list) and all(map(_is_deepevals_model, value)):
        return [_cleaned(item, secrets) for item in value]
    return value if isinstance(value, float) else case_to_json(value, secrets)


def _is_deepevals_model(value: Any) -> bool:
    return isinstance(value, BaseModel) and type(value).__module__.startswith("deepeval.")
