"""Each reply as it arrives, at the one function through which the newer metrics ask their judge."""

from collections.abc import Iterator
from typing import Any

from deepeval_ext.live.context import current_measurement
from deepeval_ext.patches.metrics._scores import OUT_OF_TEN, check_scale
from deepeval_ext.patches.metrics._shared import refuse_reply
from deepeval_ext.patches.metrics._verdicts import refuse_word, word_of
from deepeval_ext.patching import Call, Seam
from deepeval_ext.stock import is_deepevals

_ONE_VERDICT_A_CALL = ("conversation_completeness", "knowledge_retention", "turn_relevancy")


def _check(metric: Any, schema: Any, reply: dict[str, Any], extracted: Any) -> None:
    package, fields = schema.__module__.split(".")[2], schema.model_fields
    if "steps" in fields and not reply.get("steps"):  # GEval's criteria reach the scoring prompt only through these
        refuse_reply(metric, "no evaluation steps")
    if "score" in fields and "g_eval" not in package:  # whose scales are checked after their weighting
        _check_scores(metric, package, reply)
    if "verdict" in fields and package in _ONE_VERDICT_A_CALL:
        if extracted is None:
            refuse_word(metric, reply.get("verdict"))
        word_of(metric, extracted)
    if "verdicts" in fields and isinstance(extracted, list):
        if len(extracted) < len(given := reply.get("verdicts") or ()):  # DeepEval drops those that it cannot read
            words = list(dict.fromkeys(str(verdict.get("verdict")) for verdict in given))
            refuse_reply(metric, f"the verdicts {words}, of which one is neither yes nor no")
        if not extracted and package == "turn_contextual_relevancy" and not _has_a_blank_context():
            refuse_reply(metric, "0 verdicts on one of the retrieval contexts")


def _check_scores(metric: Any, package: str, reply: dict[str, Any]) -> None:
    given = reply.get("score")
    if package == "agent_judge" and (reply.get("tool") or given is None):  # a step on its way to the verdict
        return
    for score in given if isinstance(given, list) else [given]:
        check_scale(metric, score, *(OUT_OF_TEN if package == "multimodal_metrics" else (0, 1)))


def _has_a_blank_context() -> bool:
    measurement = current_measurement()
    turns = getattr(measurement and measurement.test_case, "turns", ())
    return any(not str(context).strip() for turn in turns for context in turn.retrieval_context or ())


def _ask_and_check(call: Call) -> Any:
    metric, schema = call["metric"], call["schema_cls"]
    if not is_deepevals(schema, "metrics"):
        return call.proceed()

    def checked(extract: Any) -> Any:
        def extract_and_check(reply: Any) -> Any:
            extracted = extract(reply)
            _check(metric, schema, dict(reply), extracted)
            return extracted

        return extract_and_check

    return call.proceed(extract_schema=checked(call["extract_schema"]), extract_json=checked(call["extract_json"]))


def seams() -> Iterator[Seam]:
    for name in ("generate_with_schema_and_extract", "a_generate_with_schema_and_extract"):
        takes = ("metric", "schema_cls", "extract_schema", "extract_json")
        yield Seam(name, _ask_and_check, takes, within="metrics", since="3.9.7")
