"""A batch begins, DeepEval's executor takes its metrics, and it ends."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from deepeval_ext.live import context
from deepeval_ext.live.cases import handed, saving
from deepeval_ext.live.cases.traces import AppTrace
from deepeval_ext.live.cases.unreported import AssertedMetrics
from deepeval_ext.live.context import Batch
from deepeval_ext.live.hooks.shared_metrics import claim_for_a_sync_run, proceed_with_own_metrics
from deepeval_ext.live.measuring import judges
from deepeval_ext.live.measuring.cache_mode import CacheMode
from deepeval_ext.live.measuring.instrument import instrument
from deepeval_ext.live.measuring.outcomes import CaseProgress
from deepeval_ext.live.runs import fields, lifecycle
from deepeval_ext.live.runs.manager import OwnTestRun
from deepeval_ext.metrics.objects import is_metric
from deepeval_ext.patching import Call, Parameter, Seam, is_applied
from deepeval_ext.stock import is_deepevals


def _evaluate(call: Call) -> Any:
    __tracebackhide__ = True
    batch = (
        lifecycle.batch_in_the_shared_run()
        if call["_skip_reset"]
        else lifecycle.batch_of_its_own(call["display_config"])
    )
    _note_settings(batch, call)
    if call["use_cache"]:
        mode = batch.state(CacheMode)
        mode.reads, mode.writes = True, call["write_cache"]
    with running(batch):
        return proceed_with_own_metrics(call)


def _evals_iterator(call: Call) -> Any:
    def iterate() -> Any:
        batch = lifecycle.batch_of_its_own(call["display_config"])
        _note_settings(batch, call)
        with running(batch):
            return (yield from proceed_with_own_metrics(call))

    lifecycle.open_iterators.add(iterator := iterate())
    return iterator


def _assert_test(call: Call) -> Any:
    __tracebackhide__ = True
    with running(batch := lifecycle.batch_in_the_shared_run(is_assertion=True)):
        batch.state(AssertedMetrics).extend(call["metrics"] or ())
        try:
            return proceed_with_own_metrics(call)
        except AssertionError as error:
            if not _is_the_verdict(error):
                raise
            verdict = error
    if is_applied("printing"):
        verdict = AssertionError(*verdict.args)  # from here, so that pytest shows the test and not DeepEval's source
    vars(verdict)[saving.IS_A_RESULT] = True
    raise verdict


def _is_the_verdict(error: AssertionError) -> bool:
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    assert frame
    return frame.tb_frame.f_code.co_name == "assert_test" and is_deepevals(frame.tb_frame.f_globals["__name__"])


def _note_settings(batch: Batch, call: Call) -> None:
    if isinstance(call["hyperparameters"], dict):
        batch.state(OwnTestRun).hyperparameters = call["hyperparameters"]
    if call.was_passed("cache_config") and (config := call["cache_config"]):
        mode = batch.state(CacheMode)
        mode.reads, mode.writes = bool(config.use_cache), config.write_cache


@contextmanager
def running(batch: Batch) -> Iterator[None]:
    __tracebackhide__ = True
    is_outermost, own, status = not context.current_batch(), batch.state(OwnTestRun), "interrupted"
    with ExitStack() as afterwards, context.inside(batch):
        if own.has_its_own_file and batch.run:
            afterwards.callback(lifecycle.announce, batch.run)
        if own.source and is_outermost:
            afterwards.callback(fields.publish_to_global_test_run, own, lifecycle.shared_run_around(batch))
        afterwards.callback(batch.close)
        try:
            yield
            status = "complete"
        except BaseException as error:
            _save_the_open_cases(batch, error)
            if batch.state(saving.BatchProgress).has_saved_an_error:
                vars(error)[saving.IS_A_RESULT] = True
            raise
        finally:
            if own.source:
                lifecycle.end_batch(batch, status)


def _save_the_open_cases(batch: Batch, error: BaseException) -> None:
    for case in list(batch.open_cases):
        has_begun = case.state(CaseProgress).is_worth_saving or case.state(AppTrace).spans
        if batch.run and has_begun and not batch.run.recorder.cannot_save:
            with context.inside(case):
                saving.save(case, case.api_case, raised=error)
        judges.drop_replies_with_secrets(case)
        case.close()


def _execute_test_cases(call: Call) -> Any:
    __tracebackhide__ = True
    with _executing(call) as batch, ExitStack() as held:
        return call.proceed(metrics=claim_for_a_sync_run(call["metrics"] or [], batch, held))


async def _a_execute_test_cases(call: Call) -> Any:
    __tracebackhide__ = True
    with _executing(call):
        return await call.proceed()


@contextmanager
def _executing(call: Call) -> Iterator[Batch]:
    __tracebackhide__ = True
    with ExitStack() as steps:
        batch = context.current_batch()
        if not batch or batch.metrics is not None:  # the executor was called directly
            steps.enter_context(running(batch := lifecycle.batch_in_the_shared_run()))
        steps.enter_context(context.inside(batch))
        batch.metrics = list(filter(is_metric, call["metrics"] or ()))
        batch.has_conversations = any(hasattr(case, "turns") for case in call["test_cases"])
        for metric in batch.metrics:
            instrument(type(metric))  # it may have been built before the import
        if batch.state(OwnTestRun).source:
            steps.enter_context(handed.journalled_until_judged(batch, call["test_cases"]))
        yield batch


EVALUATE = Seam(
    "evaluate",
    _evaluate,
    takes=(
        "metrics",
        "hyperparameters",
        *(Parameter(name, until="2.0.9") for name in ("use_cache", "write_cache")),
        *(Parameter(name, since="2.9.7") for name in ("cache_config", "display_config")),
        Parameter("_skip_reset", since="3.9.7"),
    ),
    essential=True,
)
EVALS_ITERATOR = Seam(
    "EvaluationDataset.evals_iterator",
    _evals_iterator,
    takes=(
        "cache_config",
        "display_config",
        Parameter("metrics", since="3.9.7"),  # the first loops had none
        Parameter("hyperparameters", since="4.3.1"),
    ),
    within="dataset.dataset",
    since="3.9.7",
)
ASSERT_TEST = Seam("assert_test", _assert_test, takes=("metrics",), essential=True)
EXECUTORS = (
    Seam("execute_test_cases", _execute_test_cases, takes=("test_cases", "metrics"), essential=True),
    Seam("a_execute_test_cases", _a_execute_test_cases, takes=("test_cases", "metrics"), essential=True),
)
