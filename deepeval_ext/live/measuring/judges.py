"""Telling `calls/` on whose behalf a request is sent: a measurement, or one call of a judge that the layer knows."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from typing import Any

from deepeval_ext.calls.caller import Caller, RequestStopped
from deepeval_ext.calls.pricing import KnownJudge
from deepeval_ext.calls.replay import CaseReplies, Replay
from deepeval_ext.live import context
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.measuring.cache_mode import cache_mode
from deepeval_ext.live.measuring.copies import original_configuration
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.metrics.findings import params_of
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json

_CONTENT = ("input", "actual_output", "expected_output", "context", "retrieval_context", "role", "content")


def current_caller() -> Caller | None:
    """None for the app's own requests, and for a task that a measurement started and that has outlived it."""
    return _innermost(context.current_measurement(), context.judge_call.get())


def _innermost(measurement: Measurement | None, judge_call: Caller | None) -> Caller | None:
    if not measurement or judge_call is not measurement.outer_judge_call:
        return judge_call
    return None if measurement.is_finished else _caller_of(measurement)


def _caller_of(measurement: Measurement) -> Caller:
    if measurement.caller is None:
        outer = _innermost(measurement.outer, measurement.outer_judge_call)
        replay = outer.replay if outer else _new_replay(measurement.test_case)
        made = Caller(lifecycle.current_run_calls(), outer, measurement.case, replay)
        measurement.caller = measurement.caller or made  # another of its threads may have been first
    return measurement.caller


def known_judge_call(judge: KnownJudge) -> AbstractContextManager[Caller]:
    """One call of a known judge. Its requests count wherever it is called."""
    measurement = context.current_measurement()
    outer = current_caller() or (measurement.caller if measurement else None)
    case, replay = (outer.case, outer.replay) if outer else (None, None)
    return _calling(Caller(lifecycle.current_run_calls(), outer, case, replay, judge))


def replayable_calls(test_case: Any = None) -> AbstractContextManager[Caller]:
    """Code that is no measurement, but whose requests are a judge's, and are kept or dropped by how it ends.

    With no `test_case`, they are the same for every case and repeat.
    """
    replay = _new_replay(test_case)
    return _calling(Caller(lifecycle.current_run_calls(), current_caller(), context.enclosing_case(), replay))


def fresh_calls(case: LiveCase | None = None) -> AbstractContextManager[Caller]:
    """Code whose requests are a judge's but are never replayed, since each is meant to be a new sample."""
    return _calling(Caller(lifecycle.current_run_calls(), current_caller(), case))


@contextmanager
def _calling(caller: Caller) -> Iterator[Caller]:
    __tracebackhide__ = True
    outer = context.judge_call.get()
    context.judge_call.set(caller)
    try:
        with stopped_requests_as_errors():
            yield caller
    except BaseException as error:
        caller.end(error)
        raise
    finally:
        context.judge_call.set(outer)
    caller.end(None)


@contextmanager
def stopped_requests_as_errors() -> Iterator[None]:
    __tracebackhide__ = True
    try:
        yield
    except RequestStopped as stopped:
        raise stopped.error from None


def drop_replies_with_secrets(case: LiveCase) -> None:
    """Once the case has been cleaned, when all its secrets are known."""
    if case.batch.run and (store := case.batch.run.run_calls.store):
        case.state(CaseReplies).remove_those_with_secrets(store, case.secrets)


def _new_replay(test_case: Any) -> Replay | None:
    if not (mode := cache_mode(context.current_batch())).reads:
        return None
    case, plugin = context.current_case(), lifecycle.pytest_plugin()
    secrets: Callable[[], Secrets] = cache(partial(_known_secrets, context.current_measurement(), case, test_case))
    replies = case.state(CaseReplies) if case else CaseReplies()
    if test_case is None:
        return Replay(lifecycle.current_run_calls(), mode.writes, secrets, replies)
    repeat = plugin.repeat if plugin else 0
    return Replay(lifecycle.current_run_calls(), mode.writes, secrets, replies, _digest(test_case), repeat)


def _known_secrets(measurement: Measurement | None, case: LiveCase | None, test_case: Any) -> Secrets:
    secrets = case.secrets if case else Secrets.of_environment()
    if measurement:
        params_of(original_configuration(measurement.metric), secrets)
    for name in ("metadata", "additional_metadata", "tools_called"):
        case_to_json(getattr(test_case, "__dict__", {}).get(name), secrets)
    return secrets


def _digest(test_case: Any) -> str:
    """Equal for cases that say the same, whatever their names, tags and metadata."""
    speakers = [test_case, *(getattr(test_case, "turns", None) or ())]
    content = ascii([getattr(speaker, name, None) for speaker in speakers for name in _CONTENT])
    return hashlib.sha256(content.encode()).hexdigest()
