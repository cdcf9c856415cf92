"""The seams that hooks.py wraps, and the patches that switch its steps on."""

from functools import partial

from deepeval_ext.live import extra, hooks, manager
from deepeval_ext.live.instrument import watch_judges, watch_metrics
from deepeval_ext.patching import Patch, Seam

_essential = partial(Seam, essential=True)

EVALUATE = _essential("evaluate", hooks.evaluate, takes=("test_cases", "metrics", "hyperparameters"))
ASSERT_TEST = _essential("assert_test", hooks.assert_test, takes=("test_case", "metrics"))
_EXECUTE = _essential("execute_test_cases", hooks.execute_test_cases, takes=("test_cases", "metrics"))
_A_EXECUTE = _essential("a_execute_test_cases", hooks.a_execute_test_cases, takes=("test_cases", "metrics"))
_OPEN_CASE = _essential("create_api_test_case", hooks.create_api_test_case, takes=("test_case",), within="evaluate")
_MAKE_RESULT = _essential("create_metric_data", hooks.create_metric_data, takes=("metric",))
_HAND_IN = _essential("TestRunManager.update_test_run", hooks.update_test_run, takes=("api_test_case", "test_case"))

SWITCHES = (
    Patch(
        name="measurements",
        purpose="A result is its own case's; a measurement that raised or never ended is an error",
        seams=(
            EVALUATE,
            ASSERT_TEST,
            Seam("EvaluationDataset.evals_iterator", hooks.evals_iterator, within="dataset.dataset", since="3.9.7"),
            *(_EXECUTE, _A_EXECUTE, _OPEN_CASE, _MAKE_RESULT, _HAND_IN),
            Seam("create_api_trace", hooks.create_api_trace, takes=("trace",), within="evaluate", since="3.9.7"),
            Seam("TraceManager._convert_span_to_api_span", hooks.convert_span, takes=("span",), since="2.9.7"),
            Seam(
                "Cache.create_metric_configuration", hooks.create_metric_configuration, ("metric",), within="test_run"
            ),
        ),
        setup=watch_metrics,
        alters=("BaseMetric.__new__",),
        required=True,
    ),
    Patch(
        name="extra",
        purpose="Every metric result has `extra`: its params, its working and the metric's own data",
        seams=(
            _MAKE_RESULT,
            _essential("Api.send_request", hooks.send_request, takes=("body",), within="confident"),
            _essential("Api.a_send_request", hooks.send_request, takes=("body",), within="confident"),
        ),
        setup=extra.add_the_field,
        alters=("MetricData", "BaseMetric.extra"),
        needs=("measurements",),
        required=True,
    ),
    Patch(
        name="recording",
        purpose="Every runner saves one enriched file per run, through a journal that survives a crash",
        seams=(
            *(EVALUATE, ASSERT_TEST, _HAND_IN),
            # In 4.3.7, DeepEval puts the labels on the case by itself.
            Seam("create_classification", hooks.create_classification, within="evaluate", since="4.3.1", until="4.3.1"),
            _essential("TestRunManager.save_test_run", hooks.save_test_run),
            _essential("TestRunManager.wrap_up_test_run", hooks.wrap_up_test_run),
            _essential("TestRunManager.save_test_run_locally", hooks.save_test_run_locally),
            Seam("resolve_target_dir", hooks.do_nothing, within="evaluate.local_store", since="3.9.9"),
        ),
        setup=manager.isolate,
        alters=("global_test_run_manager",),
        needs=("measurements",),
        required=True,
    ),
    Patch(
        name="judge_calls",
        purpose="The calls of every model class are counted, held to a budget and, with the cache on, replayed",
        setup=watch_judges,
        alters=("DeepEvalBaseLLM.__new__",),
        needs=("measurements",),
    ),
    Patch(
        name="cache",
        purpose="The cache misses whenever the answer could differ, and keeps what a run did not use",
        seams=(
            *(_EXECUTE, _A_EXECUTE, _OPEN_CASE, _MAKE_RESULT, _HAND_IN),
            Seam("deepcopy", hooks.deepcopy, within="evaluate"),
            _essential(
                "Cache.get_metric_data", hooks.get_metric_data, ("metric", "cached_test_case"), within="test_run"
            ),
            _essential("TestRunCacheManager.get_cached_test_case", hooks.get_cached_test_case),
            _essential("TestRunCacheManager.cache_test_case", hooks.cache_test_case, takes=("new_cache_test_case",)),
            _essential("TestRunCacheManager.wrap_up_cached_test_run", hooks.do_nothing),
        ),
        needs=("extra",),
    ),
)
