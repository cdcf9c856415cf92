"""The field `extra` of DeepEval's `MetricData`: added, filled in, and kept out of what is sent to Confident AI."""

from contextlib import ExitStack
from typing import Any

from pydantic.fields import FieldInfo

from deepeval_ext.calls.tally import JudgeCall, totals
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.measuring.copies import original_configuration
from deepeval_ext.metrics.findings import Findings, evidence_of, params_of
from deepeval_ext.metrics.objects import attributes, clone, metric_bases
from deepeval_ext.patching import Symbol, replace_attribute
from deepeval_ext.patching.fields import set_field
from deepeval_ext.results.case import SPAN_KINDS
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import params_to_json, to_json
from deepeval_ext.stock import AnyMetric, MetricData, is_deepevals

METRIC_DATA = Symbol("MetricData")

# The keys of an upload that lead to results. Users' metadata is under none of them, and keeps any "extra" of its own.
_TOWARDS_RESULTS = {"testRuns", "testCases", "conversationalTestCases", "turns", "trace", "metricsData"}
_TOWARDS_RESULTS |= {f"{kind}Spans" for kind in SPAN_KINDS}


def fill_in(result: MetricData, metric: AnyMetric, measurement: Measurement | None, case: LiveCase | None) -> None:
    secrets = case.secrets if case else Secrets.of_environment()
    params = params_of(original_configuration(measurement.metric if measurement else metric), secrets)
    findings = measurement.findings if measurement else None
    if findings is None and result.error is None:  # it was measured in a way that the layer does not see
        findings = Findings(metric, {"evidence": evidence_of(metric, attributes(metric), failed=False)}, secrets)
    extra = {"params": clone(params)} if params else {}  # every copy has the same params
    extra |= findings.notes if findings else {}
    question = extra.pop("question", None) or _questions_of_a_dag(getattr(metric, "__dict__", {}).get("dag"))
    if beyond_params := {name: value for name, value in question.items() if name not in params}:
        extra["question"] = params_to_json(beyond_params, secrets)
    if getattr(metric, "requires_trace", False) is True:
        extra["readsTrace"] = True
    if calls := measurement.calls if measurement else []:
        extra["judge"] = _judge(calls, result.error is None and result.success is not False, secrets)
        if result.error is None and all(call.is_replayed for call in calls):
            extra["cached"] = True
    result.extra = (extra | findings.own if findings else extra) or None


def _questions_of_a_dag(dag: Any) -> dict[str, Any]:
    """Those of all its nodes, since which of them were asked would tell a reviewer the verdict."""
    nodes = list(getattr(dag, "root_nodes", ())) if dag is not None and is_deepevals(type(dag)) else []
    for node in nodes:
        children = getattr(node, "children", None) or [getattr(node, "child", None)]
        nodes += [child for child in children if child is not None and not any(child is each for each in nodes)]
    texts = [getattr(node, "instructions", None) or getattr(node, "criteria", None) for node in nodes]
    return {"dag_questions": list(filter(None, texts))} if nodes else {}


def _judge(calls: list[JudgeCall], passed: bool, secrets: Secrets) -> dict[str, Any]:
    usage = {"calls": len(calls), **totals(calls)}
    if passed:
        return usage
    texts = [{"prompt": call.prompt, "reply": call.reply, "problem": call.problem} for call in calls]
    exchanges = [{name: text for name, text in each.items() if text is not None} for each in texts]
    return usage | {"exchanges": to_json(exchanges, secrets)}


def without_extra(value: Any, is_result: bool = False) -> Any:
    if isinstance(value, list):
        return [without_extra(item, is_result) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        key: without_extra(item, key == "metricsData") if key in _TOWARDS_RESULTS else item
        for key, item in value.items()
        if not (is_result and key == "extra")
    }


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


def add_the_field(undo: ExitStack) -> None:
    set_field(undo, METRIC_DATA.value, "extra", FieldInfo.from_annotated_attribute(dict[str, Any] | None, None))  # type: ignore[arg-type]
    for base in metric_bases:
        replace_attribute(undo, base, "extra", _EmptyExtra(base))
