"""DeepEval scores whatever its judge returns.

GEval turns a score of 85 into 8.5, and a metric that asked for three verdicts scores 1.0 on one "yes", on none, or on
"yes" and two words that it cannot read. Here the judge is asked again, whichever model class it is, and the third such
reply is an error.

Also refused: a score between 0 and 1 on a longer scale, unless log-probabilities weighted it, and more verdicts than
items, unless all agree. From DeepEval 3.9.7 the next prompt says what was wrong; in 3.9, not where GEval asks for
log-probabilities. `_scores.py` and `_verdicts.py` list the metrics.

Some bad replies look like an honest one about a better case, and still score: a statement too few or too many where the
judge splits a text itself, a violation that RoleAdherence's judge leaves out, and no claims in one window of
TurnFaithfulness.
"""

from typing import Any

from deepeval_ext.asking import RefusedReply, until_accepted, with_correction
from deepeval_ext.live.context import current_measurement
from deepeval_ext.patches.metrics import _scores, _verdicts
from deepeval_ext.patches.metrics._scores import OUT_OF_TEN, check_scale
from deepeval_ext.patches.metrics._verdicts import word_of
from deepeval_ext.patching import Call, Patch
from deepeval_ext.patching.twins import twin_seams
from deepeval_ext.stock import is_deepevals

_ONE_VERDICT_A_CALL = ("conversation_completeness", "knowledge_retention", "turn_relevancy")


def _check(schema: Any, reply: dict[str, Any], extracted: Any) -> Any:
    package, fields = schema.__module__.split(".")[2], schema.model_fields
    if "steps" in fields and not reply.get("steps"):  # GEval's criteria reach the scoring prompt only through these
        raise RefusedReply("no evaluation steps")
    if "score" in fields and "g_eval" not in package:  # whose scales are checked after their weighting
        _check_scores(package, reply)
    if "verdict" in fields and package in _ONE_VERDICT_A_CALL:
        if extracted is None:
            raise RefusedReply(f"the verdict {reply.get('verdict')!r}, which is neither yes nor no")
        word_of(extracted)
    if "verdicts" in fields and isinstance(extracted, list):
        if len(extracted) < len(given := reply.get("verdicts") or ()):  # DeepEval drops those that it cannot read
            words = list(dict.fromkeys(str(verdict.get("verdict")) for verdict in given))
            raise RefusedReply(f"the verdicts {words}, of which one is neither yes nor no")
        if not extracted and package == "turn_contextual_relevancy" and not _has_a_blank_context():
            raise RefusedReply("0 verdicts on one of the retrieval contexts")
    return extracted


def _check_scores(package: str, reply: dict[str, Any]) -> None:
    given = reply.get("score")
    if package == "agent_judge" and (reply.get("tool") or given is None):  # a step on its way to the verdict
        return
    for score in given if isinstance(given, list) else [given]:
        check_scale(score, *(OUT_OF_TEN if package == "multimodal_metrics" else (0, 1)))


def _has_a_blank_context() -> bool:
    measurement = current_measurement()
    turns = getattr(measurement and measurement.test_case, "turns", ())
    return any(not str(context).strip() for turn in turns for context in turn.retrieval_context or ())


async def _ask_and_check(call: Call) -> Any:
    """The newer metrics all ask their judge through this one function."""
    if not is_deepevals(schema := call["schema_cls"], "metrics"):
        return await _correct(call)
    checked = {
        "extract_schema": lambda reply: _check(schema, dict(reply), call["extract_schema"](reply)),
        "extract_json": lambda reply: _check(schema, reply, call["extract_json"](reply)),
    }
    return await until_accepted(call["metric"], lambda: _correct(call, **checked))


async def _correct(call: Call, **replacements: Any) -> Any:
    return await call.proceed(prompt=with_correction(call["prompt"]), **replacements)


_TAKES = ("metric", "prompt", "schema_cls", "extract_schema", "extract_json")
_REPLY_SEAMS = (
    *twin_seams("generate_with_schema_and_extract", _ask_and_check, *_TAKES, since="3.9.7"),
    *twin_seams("generate_rubric_score", _correct, "prompt", since="4.3.1"),  # GEval's, for log-probabilities
)


PATCH = Patch(
    name="judge_checks",
    purpose="A score off its scale, or verdicts that do not fit, are asked for again, and never a pass",
    seams=(*_REPLY_SEAMS, *_scores.SEAMS, *_verdicts.seams()),
)
