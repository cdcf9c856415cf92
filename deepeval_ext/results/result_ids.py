"""A result's ID: a digest of what was judged and what was asked, with nothing of who judged it, or how.

People's labels are filed under these IDs, so any change to the digest orphans labels that users have stored.
"""

import json
import re
from functools import lru_cache
from hashlib import sha256
from typing import Any

from deepeval_ext.results.case import MetricResult, SavedCase, Span

SETTINGS = frozenset({"threshold", "model", "strict_mode", "async_mode", "verbose_mode", "include_reason", "flaky"})
"""The params, shared by most metrics, that say how one judges and not what it looks for."""
_TUNING = SETTINGS | {"name", "reply", "evaluation_params", "evaluation_steps", "dag", "top_logprobs", "window_size"}
_TUNING |= {"truths_extraction_limit", "penalize_ambiguous_claims"}
_JUDGE_WORDS = frozenset({"model", "judge", "llm", "temperature", "threshold"})
_PROMPT_WORDS = frozenset({"prompt", "template", "criteria", "rubric"})
_OLDER_SUFFIX = re.compile(r" \(((?:Conversational ?|Multimodal )?(?:GEval|DAG))\)$")
_encode = json.JSONEncoder(sort_keys=True).encode


@lru_cache(maxsize=1024)
def metric_name(name: str) -> str:
    """The name as DeepEval spells it today: `Tone [GEval]` was once `Tone (GEval)`."""
    return _OLDER_SUFFIX.sub(r" [\1]", name)


def result_ids(case: SavedCase, results: list[tuple[str, MetricResult]]) -> list[str]:
    """An ID for each of a case's `results()`. It starts with a letter, so that no spreadsheet takes it for a number."""
    content, spans = _encode(judged_content(case)), spans_by_result(case)
    seen: dict[tuple[int, str], int] = {}
    ids = []
    for step, result in results:
        span = spans.get(id(result))
        judged = [step, span.input, span.output] if span else step
        question = _encode([judged, metric_name(result.name), subject_of(result.params)])
        # Namesakes that nothing else tells apart, as in a stock file, go by their order.
        number = seen[id(span), question] = seen.get((id(span), question), 0) + 1
        ids.append("r" + sha256(f"{content}{question}{number}".encode()).hexdigest()[:16])
    return ids


def spans_by_result(case: SavedCase) -> dict[int, Span]:
    """The span that each result measured, by the result's Python `id`."""
    return {id(result): span for span in case.trace.spans for result in span.metrics_data or ()} if case.trace else {}


def is_about_the_judge(param: str) -> bool:
    return param in SETTINGS or not _JUDGE_WORDS.isdisjoint(param.lower().split("_"))


@lru_cache(maxsize=1024)
def _is_subject(param: str) -> bool:
    """A param of an unknown kind counts: a label that is lost is reported, and one that is misapplied is not."""
    if param == "prompt_instructions":  # the app's prompt, which Prompt Alignment holds the output to
        return True
    return not (param in _TUNING or is_about_the_judge(param) or _PROMPT_WORDS.intersection(param.lower().split("_")))


def subject_of(params: dict[str, Any]) -> dict[str, Any]:
    """The params that say what a metric looks for."""
    return {name: _without_tuning(value) for name, value in params.items() if _is_subject(name)}


def _without_tuning(value: Any) -> Any:
    """A param may hold other metrics, which have judges of their own."""
    if isinstance(value, list):
        return list(map(_without_tuning, value))
    if isinstance(value, dict) and "metric" in value and isinstance(params := value.get("params", {}), dict):
        return value | {"params": subject_of(params)}
    return value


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
