"""A DeepEval result has no room for the metric's own data, its arguments, or the working behind its score.

This adds the field `extra` to `MetricData`, fills it in, and takes it out of whatever is sent to Confident AI.
"""

from contextlib import ExitStack
from typing import Any

from pydantic.fields import FieldInfo

from deepeval_ext.measuring.findings import Findings
from deepeval_ext.measuring.objects import attributes, is_metric, metric_bases
from deepeval_ext.measuring.record import record_of
from deepeval_ext.measuring.scopes import current_case, origin_of
from deepeval_ext.patches._models import set_field
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, Unavailable, argument, find, replace_attribute
from deepeval_ext.results.case import SPAN_KINDS
from deepeval_ext.results.secrets import Secrets, environment_secrets

# The keys of an upload that lead to results. Users' metadata is under none of them, and keeps any "extra" of its own.
_TOWARDS_RESULTS = {"testRuns", "testCases", "conversationalTestCases", "turns", "trace", "metricsData"}
_TOWARDS_RESULTS |= {f"{kind}Spans" for kind in SPAN_KINDS}


def _create_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, case = argument(wrapped, args, kwargs, "metric"), current_case()
    if not is_metric(metric):
        return wrapped(*args, **kwargs)
    measurement = case.unreported.get(id(metric)) if case else record_of(metric).last
    data = wrapped(*args, **kwargs)
    origin = origin_of(measurement.metric if measurement else metric)
    findings = measurement.findings if measurement else None
    if findings is None and data.error is not None:
        data.extra = {"params": dict(origin.params)} if origin.params else None
        return data
    findings = findings or Findings(metric, attributes(metric), calls=[], failed=False)
    secrets = case.secrets if case else Secrets(environment_secrets())
    data.extra = findings.extra(origin, secrets, passed=data.error is None and data.success is not False) or None
    return data


def _without_extra(value: Any, is_result: bool = False) -> Any:
    if isinstance(value, list):
        return [_without_extra(item, is_result) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: _without_extra(item, key == "metricsData") if key in _TOWARDS_RESULTS else item
        for key, item in value.items()
        if not (is_result and key == "extra")
    }


def _send_request(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    body = argument(wrapped, args, kwargs, "body")
    if not isinstance(body, dict):
        return wrapped(*args, **kwargs)
    args = tuple(_without_extra(value) if value is body else value for value in args)
    return wrapped(*args, **{key: _without_extra(value) if value is body else value for key, value in kwargs.items()})


class _EmptyExtra:
    """Lets any metric write `self.extra[key] = value` without making the dict first."""

    def __init__(self, base: type) -> None:
        self._base = base

    def __get__(self, metric: Any, owner: Any = None) -> Any:
        try:
            return super(self._base, owner if metric is None else metric).extra  # type: ignore[arg-type]
        except AttributeError:
            if metric is None:  # or a dataclass would take this object for a default
                raise
            return vars(metric).setdefault("extra", {})


def _setup(undo: ExitStack) -> None:
    model = find("MetricData")
    if not hasattr(model, "model_fields"):
        raise Unavailable("it has no pydantic model called MetricData")
    set_field(undo, model, "extra", FieldInfo.from_annotated_attribute(dict[str, Any] | None, None))  # type: ignore[arg-type]
    for base in metric_bases:
        replace_attribute(undo, base, "extra", _EmptyExtra(base))


PATCH = Patch(
    name="extra",
    purpose="Every metric result has `extra`: its params, its working and the metric's own data",
    seams=(
        Seam("create_metric_data", _create_metric_data, takes=("metric",)),
        Seam("Api.send_request", _send_request, takes=("body",), within="confident"),
        Seam("Api.a_send_request", _send_request, takes=("body",), within="confident", optional=True),
    ),
    setup=_setup,
    alters=("MetricData", "BaseMetric.extra"),
    needs=("measurements",),
    required=True,
)
