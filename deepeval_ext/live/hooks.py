"""The one wrapper on each of DeepEval's seams that a case passes through, in the order in which it does.

Each calls its steps in reading order. The patches in switches.py turn those steps on and off.
"""

import copy
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from types import SimpleNamespace
from typing import Any

from deepeval_ext.live import blocking, caching, context, extra, manager, measuring, outcomes, replaying, runs, saving
from deepeval_ext.live.context import Batch, Case
from deepeval_ext.live.instrument import instrument
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Args, Kwargs, argument, is_applied
from deepeval_ext.stock import is_deepevals

# A batch begins


def evaluate(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _running(_new_batch(wrapped, args, kwargs)):
        return wrapped(*args, **kwargs)


def evals_iterator(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    def iterate() -> Any:
        with _running(_new_batch(wrapped, args, kwargs)):
            return (yield from wrapped(*args, **kwargs))

    runs.open_iterators.add(iterator := iterate())
    return iterator


def assert_test(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _running(runs.batch_in_the_shared_run(is_assertion=True)):
        try:
            return wrapped(*args, **kwargs)
        except AssertionError as error:
            if not (is_applied("printing") and _is_the_verdict(error)):
                raise
            verdict = error.args
    raise AssertionError(*verdict)  # from here, so that pytest shows the test and not DeepEval's source


def _is_the_verdict(error: AssertionError) -> bool:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    assert frame
    return frame.tb_frame.f_code.co_name == "assert_test" and is_deepevals(frame.tb_frame.f_globals["__name__"])


def _new_batch(wrapped: Any, args: Args, kwargs: Kwargs) -> Batch:
    passed = partial(argument, wrapped, args, kwargs)
    batch = runs.batch_in_the_shared_run() if passed("_skip_reset") else runs.batch_of_its_own(passed("display_config"))
    if isinstance(passed("hyperparameters"), dict):
        batch.hyperparameters = passed("hyperparameters")
    batch.cache_switches = caching.switches_passed(passed, default_config=argument(wrapped, (), {}, "cache_config"))
    return batch


@contextmanager
def _running(batch: Batch) -> Iterator[None]:
    __tracebackhide__ = True
    is_outermost, status = not context.current_batch(), "interrupted"
    with ExitStack() as afterwards, context.inside(batch):
        if batch.owns_run and batch.run:
            afterwards.callback(runs.announce, batch.run)
        if batch.source and is_outermost:
            afterwards.callback(runs.leave_behind, batch)
        afterwards.callback(batch.close)
        try:
            yield
            status = "complete"
        except BaseException as error:
            _save_the_open_cases(batch, error)
            raise
        finally:
            blocking.tell_of_blockers(batch)
            if batch.source:
                runs.save_batch(batch, status)


def _save_the_open_cases(batch: Batch, error: BaseException) -> None:
    for case in list(batch.open_cases):
        if batch.run and (case.any_answer or case.spans) and not batch.run.recorder.cannot_save:
            with context.inside(case):
                saving.save(case, case.api_case, raised=error)
        replaying.case_ended(case)
        case.close()


# DeepEval's executor takes its metrics


def execute_test_cases(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _executing(wrapped, args, kwargs) as batch, measuring.on_the_users_objects(batch):
        return wrapped(*args, **kwargs)


async def a_execute_test_cases(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _executing(wrapped, args, kwargs):
        return await wrapped(*args, **kwargs)


@contextmanager
def _executing(wrapped: Any, args: Args, kwargs: Kwargs) -> Iterator[Batch]:
    __tracebackhide__ = True
    passed = partial(argument, wrapped, args, kwargs)
    with ExitStack() as steps:
        batch = context.current_batch()
        if not batch or batch.metrics is not None:  # the executor was called directly
            steps.enter_context(_running(batch := runs.batch_in_the_shared_run()))
        steps.enter_context(context.inside(batch))
        batch.metrics = list(filter(is_metric, passed("metrics") or ()))
        batch.has_conversations = any(hasattr(case, "turns") for case in passed("test_cases"))
        for metric in batch.metrics:
            instrument(type(metric))  # it may have been built before the import
        if is_applied("cache"):
            if is_asked_for := bool((plugin := runs.pytest_plugin()) and plugin.wants_cache):
                caching.turn_on(kwargs)
            config = passed("cache_config")
            reads, writes = (
                (config.use_cache, config.write_cache) if config else map(passed, ("use_cache", "save_to_disk"))
            )
            writes = writes or (is_asked_for and batch.is_assertion)
            steps.enter_context(caching.opened(batch, passed("classifiers") or [], reads, writes))
        yield batch


# A case begins


def create_api_trace(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    if batch := context.current_batch():
        trace = argument(wrapped, args, kwargs, "trace")
        batch.traces[trace.uuid] = trace
    return wrapped(*args, **kwargs)


def create_api_test_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    api_case = wrapped(*args, **kwargs)
    if argument(wrapped, args, kwargs, "conversational_instance_id"):  # before 3.0, each turn is a case too
        return api_case
    batch = context.current_batch() or runs.batch_in_the_shared_run()
    case = Case(batch, argument(wrapped, args, kwargs, "test_case"), api_case)
    batch.open_cases[case] = None
    context.enter(case)
    measuring.clear_the_last_cases_results(batch)
    if batch.cache and not hasattr(api_case, "turns"):  # as in DeepEval, a conversation's results are not cached
        case.cache_entries = caching.Entries(batch.cache, case.test_case)
    return api_case


def get_cached_test_case(_wrapped: Any, _instance: Any, _args: Args, _kwargs: Kwargs) -> Any:
    return caching.CachedCase()


def create_metric_configuration(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """The key for DeepEval's own cache. It raises for an `evaluation_model` or `criteria` that is not a string."""
    if is_applied("cache"):
        return caching.blank_configuration()
    return wrapped(outcomes.as_measured(argument(wrapped, args, kwargs, "metric"), None, None))


def get_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, cached_case = (argument(wrapped, args, kwargs, name) for name in ("metric", "cached_test_case"))
    case = context.current_case()
    hit = caching.look_up(metric, case.cache_entries) if cached_case and case and case.cache_entries else None
    return hit and SimpleNamespace(metric_data=hit)


def convert_span(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval fills a span with its metrics' results before it measures them, and leaves those if the span failed."""
    if not (case := context.current_case()) or context.current_measurement():
        return wrapped(*args, **kwargs)
    case.spans.append(span := argument(wrapped, args, kwargs, "span"))
    for metric in filter(is_metric, span.metrics or ()):
        instrument(type(metric))
        case.unreported.pop(id(metric), None)
    case.is_listing_a_span = True
    try:
        return wrapped(*args, **kwargs)
    finally:
        case.is_listing_a_span = False


# Its metrics have measured (instrument.py wraps those), and become results


def create_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, case = argument(wrapped, args, kwargs, "metric"), context.current_case()
    if not is_metric(metric):
        return wrapped(*args, **kwargs)
    measurement = case.unreported.pop(id(metric), None) if case else None
    entries: caching.Entries | None = case.cache_entries if case else None
    if entries and not measurement and id(metric) in entries.hits:
        return entries.hits[id(metric)]
    result = wrapped(outcomes.as_measured(metric, measurement, case))
    if is_applied("extra"):
        extra.fill_in(result, metric, measurement, case)
    if entries:
        entries.add_result(metric, measurement, result)
    return result


def create_classification(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    classification = wrapped(*args, **kwargs)
    if case := context.current_case():
        case.classifications.append(classification)
    return classification


def deepcopy(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval copies each result for its own cache, which is no longer written; `extra` would make that slow."""
    return copy.copy(args[0]) if type(args[0]).__name__ == "MetricData" else wrapped(*args, **kwargs)


# The case is handed in


def update_test_run(wrapped: Any, test_run_manager: Any, args: Args, kwargs: Kwargs) -> Any:
    api_case, test_case = (argument(wrapped, args, kwargs, name) for name in ("api_test_case", "test_case"))
    case = context.current_case() or Case(
        context.current_batch() or runs.batch_in_the_shared_run(), test_case, api_case
    )
    try:
        if case.batch.run and test_run_manager is manager.global_manager():
            api_case = saving.save(case, api_case)
        if case.cache_entries:
            case.cache_entries.flush(case)
        replaying.case_ended(case)
    finally:
        case.close()
    return wrapped(api_case, test_case)


def cache_test_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> None:
    """Of what DeepEval would cache, only the classifiers' labels are not stored yet."""
    case = context.enclosing_case()
    labels = getattr(argument(wrapped, args, kwargs, "new_cache_test_case"), "cached_classifications", None)
    if labels and case and case.cache_entries and not argument(wrapped, args, kwargs, "to_temp"):
        case.cache_entries.add(case.cache_entries.cache.keys.of_classifiers, labels)
        if not case.is_open:  # an async run comes here after it has handed the case in
            case.cache_entries.flush(case)


# The batch ends


def save_test_run(wrapped: Any, test_run_manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """Only the file that `deepeval view` reads is written. The temp file is what the journal replaces."""
    if test_run_manager is not manager.global_manager():
        return wrapped(*args, **kwargs)
    manager.mask_hyperparameters(test_run_manager.test_run)
    if argument(wrapped, args, kwargs, "save_under_key"):
        manager.plain_twin().save_test_run(*args, **kwargs)
    return None


def wrap_up_test_run(wrapped: Any, test_run_manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """The run file is written before DeepEval prints or uploads anything more."""
    if test_run_manager is not manager.global_manager():
        return wrapped(*args, **kwargs)
    if (batch := context.current_batch()) and batch.source:
        runs.save_batch(batch, "complete")
        return wrapped(*args, **kwargs)
    run = runs.finish_the_shared_run()
    try:
        return wrapped(*args, **kwargs)
    finally:
        if run:
            runs.announce(run)


def save_test_run_locally(wrapped: Any, test_run_manager: Any, args: Args, kwargs: Kwargs) -> Any:
    """From 3.9.9 this also feeds `deepeval inspect` and SQLite, so it runs, but sees no folder for a second file."""
    if test_run_manager is not manager.global_manager() or hasattr(test_run_manager, "results_folder"):
        wrapped(*args, **kwargs)
    batch = context.current_batch()
    if batch and batch.run and batch.run.recorder.saved_as and not getattr(test_run_manager, "last_saved_run_id", None):
        test_run_manager.last_saved_path = batch.run.recorder.saved_as


def do_nothing(_wrapped: Any, _instance: Any, _args: Args, _kwargs: Kwargs) -> None:
    return None


def send_request(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    body = argument(wrapped, args, kwargs, "body")
    if not isinstance(body, dict):
        return wrapped(*args, **kwargs)
    sent = extra.without_extra(body)
    args = tuple(sent if value is body else value for value in args)
    return wrapped(*args, **{key: sent if value is body else value for key, value in kwargs.items()})
