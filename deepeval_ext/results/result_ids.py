"""A result's ID: a digest of what was judged and what was asked, with nothing of who judged it, or how.

People's labels are filed under these IDs, so any change to the digest orphans labels that users have stored. Version 2
adds to the digest only what version 1 left out, so a result that has none of that has the same ID in both.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha256
from typing import Any

from deepeval_ext.results.case import MetricResult, SavedCase, Span
from deepeval_ext.results.questions import subject_of, was_subject_in_version_1, wording_of

_OLDER_SUFFIX = re.compile(r" \(((?:Conversational ?|Multimodal )?(?:GEval|DAG))\)$")
# For the files that have no `readsTrace`.
_READ_THE_TRACE = {"Task Completion", "Step Efficiency", "Plan Quality", "Plan Adherence", "Agent Loop Detection"}
_READ_THE_TRACE |= {"Expectations"}
_encode = json.JSONEncoder(sort_keys=True).encode


@lru_cache(maxsize=1024)
def metric_name(name: str) -> str:
    """The name as DeepEval spells it today: `Tone [GEval]` was once `Tone (GEval)`."""
    return _OLDER_SUFFIX.sub(r" [\1]", name)


def result_ids(cases: list[SavedCase]) -> list[str]:
    """An ID for each of the `results()` of each case in turn.

    A label outlasts a change of prompt, so the prompt counts only where it is all that tells two results apart.
    """
    found = list(_numbered(cases, version=2))
    uses = Counter(first for _, first, _ in found)
    wordings: dict[str, set[str]] = defaultdict(set)
    for _, first, result in found:
        if uses[first] > 1:
            wordings[first].add(_encode(wording_of(result)))
    return [
        _digest(first + _encode(wording_of(result))) if len(wordings.get(first, ())) > 1 else own
        for own, first, result in found
    ]


def version_1_ids(cases: list[SavedCase]) -> list[str]:
    return [own for own, _, _ in _numbered(cases, version=1)]


def _numbered(cases: list[SavedCase], version: int) -> Iterator[tuple[str, str, MetricResult]]:
    """Namesakes on one case or step go by their order. Gives each result after its own ID and that of the first."""
    for case in cases:
        content, spans, more = _encode(judged_content(case)), spans_by_result(case), _more_of_the_case(case)
        seen: dict[tuple[int, str], int] = {}
        for step, result in case.results():
            span = spans.get(id(result))
            facts: list[Any] = [[step, span.input, span.output] if span else step, metric_name(result.name)]
            if version == 1:
                facts.append(subject_of(result.params, was_subject_in_version_1))
            else:
                facts += [subject_of(result.params), *more, *_more_for_the_result(case, span, result)]
            question = _encode(facts)
            number = seen[id(span), question] = seen.get((id(span), question), 0) + 1
            first = _digest(f"{content}{question}1")
            yield first if number == 1 else _digest(f"{content}{question}{number}"), first, result


def _digest(text: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "r" + sha256(text.encode()).hexdigest()[:16]


def spans_by_result(case: SavedCase) -> dict[int, Span]:
    """The span that each result measured, by the result's Python `id`."""
    return {id(result): span for span in case.trace.spans for result in span.metrics_data or ()} if case.trace else {}


def judged_content(case: SavedCase) -> list[Any]:
    """Only what a case keeps when it is judged again, in one form whichever DeepEval saved it."""
    turns = [[t.role, t.content or "", t.retrieval_context or [], _calls(t.tools_called)] for t in case.turns or ()]
    texts = [case.input, case.actual_output, case.expected_output, case.scenario, case.expected_outcome]
    contexts = [case.context or [], case.retrieval_context or []]
    return [[text or "" for text in texts], contexts, _calls(case.tools_called), _calls(case.expected_tools), turns]


def _calls(tools: list[Any] | None) -> list[Any]:
    return [
        [call.get("name"), call.get("inputParameters") or call.get("input_parameters") or {}, call.get("output")]
        if isinstance(call, dict)
        else [call, {}, None]
        for call in tools or ()
    ]


def _more_of_the_case(case: SavedCase) -> list[tuple[str, Any]]:
    holders = [case, *(case.turns or ())]
    calls = [call for each in holders for call in each.tools_called or () if isinstance(call, dict)]
    return _present(
        role=case.chatbot_role,
        user=case.user_description,
        mcp=[each.mcp for each in holders if each.mcp],
        about_calls=[text for call in calls for text in (call.get("description"), call.get("reasoning")) if text],
    )


def _more_for_the_result(case: SavedCase, span: Span | None, result: MetricResult) -> list[tuple[str, Any]]:
    more = _more_of_the_step(span) if span else []
    if case.trace and reads_the_trace(result):
        steps = case.trace.tree(span)
        more += [(f"{depth} {s.name}", [s.input, s.output, s.error, _more_of_the_step(s)]) for s, depth in steps]
    return more + [(name, value) for name in fields_given_on_request(result) if (value := getattr(case, name))]


def _more_of_the_step(span: Span) -> list[tuple[str, Any]]:
    return _present(
        expected_output=span.expected_output,
        context=span.context,
        retrieval_context=span.retrieval_context,
        tools_called=_calls(span.tools_called),
        expected_tools=_calls(span.expected_tools),
    )


def reads_the_trace(result: MetricResult) -> bool:
    return result.name in _READ_THE_TRACE or (result.extra or {}).get("readsTrace") is True


def fields_given_on_request(result: MetricResult) -> list[str]:
    """A judge sees a case's metadata and tags only if its prompt or its `evaluation_params` name them."""
    params = result.params
    if "prompt" not in params and "evaluation_params" not in params and "question" not in (result.extra or ()):
        return []
    prompt, listed = params.get("prompt") or result.noted("question").get("prompt"), params.get("evaluation_params")
    return [name for name in ("metadata", "tags") if f"{name}}}" in str(prompt) or name in str(listed)]


def _present(**values: Any) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in values.items() if value]
