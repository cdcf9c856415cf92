"""A case begins, its measurements become results, and it is handed in. instrument.py wraps the measuring between."""

from typing import Any

from deepeval_ext.live import context
from deepeval_ext.live.cases import agent_answers, saving
from deepeval_ext.live.cases.traces import AppTrace, WaitingTraces
from deepeval_ext.live.context import LiveCase
from deepeval_ext.live.hooks.shared_metrics import clear_the_last_cases_results, give_own_metrics
from deepeval_ext.live.measuring import extra, judges, outcomes, result_cache
from deepeval_ext.live.measuring.instrument import instrument
from deepeval_ext.live.measuring.outcomes import CaseProgress
from deepeval_ext.live.runs import lifecycle, manager
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call, Parameter, Seam, is_applied


def _create_api_trace(call: Call) -> Any:
    give_own_metrics(call["trace"])
    if is_applied("agent_answers"):
        agent_answers.replace_states_with_answers(call["trace"])
    if batch := context.current_batch():
        batch.state(WaitingTraces)[call["trace"].uuid] = call["trace"], call["golden"]
    return call.proceed()


def _create_api_test_case(call: Call) -> Any:
    api_case = call.proceed()
    if call["conversational_instance_id"]:  # before 3.0, each turn is a case too
        return api_case
    if (plugin := lifecycle.pytest_plugin()) and not call["test_case"].name:
        plugin.correct_name(api_case)
    batch = context.current_batch() or lifecycle.batch_in_the_shared_run()
    case = LiveCase(batch, call["test_case"], api_case)
    batch.open_cases[case] = None
    context.enter(case)
    if trace := getattr(api_case, "trace", None):
        app = case.state(AppTrace)
        app.trace, app.golden = batch.state(WaitingTraces).pop(trace.uuid, (None, None))
    clear_the_last_cases_results(batch)
    return api_case


def _convert_span(call: Call) -> Any:
    """DeepEval fills a span with its metrics' results before it measures them, and leaves those if the span failed."""
    if not (case := context.current_case()) or context.current_measurement():
        return call.proceed()
    span, progress = call["span"], case.state(CaseProgress)
    case.state(AppTrace).spans.append(span)
    for metric in filter(is_metric, span.metrics or ()):
        instrument(type(metric))
        progress.take(metric)
    with progress.ignoring_old_scores():
        return call.proceed()


def _create_metric_data(call: Call) -> Any:
    metric, case = call["metric"], context.current_case()
    if not is_metric(metric):
        return call.proceed()
    measurement = case.state(CaseProgress).take(metric) if case else None
    if measurement and (stored := measurement.state(result_cache.CacheEntry).stored):
        return stored
    result = call.proceed(metric=outcomes.as_measured(metric, measurement, case))
    if is_applied("extra"):
        extra.fill_in(result, metric, measurement, case)
    if case and measurement:
        result_cache.keep_for_storing(result, measurement, case)
    return result


def _create_classification(call: Call) -> Any:
    classification = call.proceed()
    if case := context.current_case():
        case.state(saving.Classifications).append(classification)
    return classification


def _update_test_run(call: Call) -> Any:
    api_case = call["api_test_case"]
    case = context.current_case() or LiveCase(
        context.current_batch() or lifecycle.batch_in_the_shared_run(), call["test_case"], api_case
    )
    try:
        if case.batch.run and call.instance is manager.global_manager():
            api_case = saving.save(case, api_case)
        result_cache.store_fresh_results(case)
        judges.drop_replies_with_secrets(case)
    finally:
        case.close()
    return call.proceed(api_test_case=api_case)


OPEN_TRACE = Seam("create_api_trace", _create_api_trace, takes=("trace", "golden"), within="evaluate", since="3.9.7")
OPEN_CASE = Seam(
    "create_api_test_case",
    _create_api_test_case,
    takes=("test_case", Parameter("conversational_instance_id", until="2.9.7")),
    within="evaluate",
    essential=True,
)
LIST_SPAN = Seam("TraceManager._convert_span_to_api_span", _convert_span, takes=("span",), since="2.9.7")
MAKE_RESULT = Seam("create_metric_data", _create_metric_data, takes=("metric",), essential=True)
# In 4.3.7, DeepEval puts the labels on the case by itself.
MAKE_LABEL = Seam("create_classification", _create_classification, within="evaluate", since="4.3.1", until="4.3.1")
HAND_IN = Seam("TestRunManager.update_test_run", _update_test_run, ("api_test_case", "test_case"), essential=True)
