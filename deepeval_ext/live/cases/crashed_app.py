"""A case for an observed app that raised in a test, before `assert_test` could make one."""

import copy
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.live import context
from deepeval_ext.live.cases.agent_answers import question_in
from deepeval_ext.live.cases.saving import CREATE_API_CASE
from deepeval_ext.live.runs import lifecycle, manager
from deepeval_ext.patching import Symbol
from deepeval_ext.results.values import case_to_json

_GOLDEN = Symbol("Golden", "dataset")
_TEST_CASE = Symbol("LLMTestCase", "test_case")
_CREATE_API_TRACE = Symbol("create_api_trace", "evaluate", since="3.9.7")
SYMBOLS = (_GOLDEN, _TEST_CASE, _CREATE_API_TRACE, CREATE_API_CASE)


@dataclass
class ObservedCalls:
    """Those of one attempt of a test. Under plain pytest, each is a trace of its own."""

    traces: list[Any] = field(default_factory=list)
    """Those that have ended."""
    spans: list[Any] = field(default_factory=list)
    """The outermost span of each call in them."""
    judged: set[str] = field(default_factory=set)
    """The IDs of the calls that are in a saved case."""


def save_if_it_raised(error: BaseException, calls: ObservedCalls, params: list[Any]) -> bool:
    """Returns whether `error`, which failed a test with these `params`, came from one of the calls."""
    unjudged, messages = [copy.copy(span) for span in calls.spans if span.uuid not in calls.judged], _messages(error)
    if not (crashed := next((span for span in unjudged if span.error in messages), None)):
        return False
    calls.judged.update(span.uuid for span in unjudged)  # a fixture may raise the same again as it is torn down
    trace = copy.copy(next(each for each in calls.traces if each.uuid == crashed.trace_uuid))
    trace.root_spans, trace.status = unjudged, crashed.status
    for span in unjudged:
        span.parent_uuid = None
    with context.inside(batch := lifecycle.batch_in_the_shared_run()):
        goldens = [param for param in params if isinstance(param, _GOLDEN.value)]
        arguments = case_to_json(crashed.input, batch.secrets)
        golden = goldens[0] if len(goldens) == 1 else _GOLDEN.value(input=_question(arguments))
        test_case = _TEST_CASE.value(input=golden.input, name=golden.name, metadata=golden.additional_metadata)
        api_case = CREATE_API_CASE.value(test_case, trace=_CREATE_API_TRACE.value(trace, golden))
        manager.global_manager().update_test_run(api_case, test_case)
    return True


def _messages(error: BaseException) -> set[str]:
    """What a span may say of it or of its causes. From DeepEval 4.3.7, an integration's span has only the type."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return {text for each in chain for text in (str(each), type(each).__name__)}


def _question(arguments: Any) -> str:
    """What an agent was asked, or else the first argument that is text."""
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    return question_in(arguments) or next((value for value in values if isinstance(value, str)), "")
