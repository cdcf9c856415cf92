"""Two metrics store what they work out for a case in the attribute of a constructor argument that was left out.

Summarization then asks the first text's questions of every later one, and a copy of TaskCompletion takes the last
case's task for one that its user gave. Here each is worked out again, unless the user did give it.
"""

from collections.abc import Iterator
from typing import Any

from deepeval_ext.live.measuring.copies import original_configuration
from deepeval_ext.patching import Call, Patch, Seam
from deepeval_ext.patching.twins import twin_seams


class _Questions(list[str]):
    """Written by the judge about one text."""

    text: str


def _was_left_out(metric: Any, name: str) -> bool:
    return original_configuration(metric).settings.get(name) is None


async def _note_their_text(call: Call) -> Any:
    if isinstance(generated := await call.proceed(), list):
        generated = _Questions(generated)
        generated.text = call["text"]
    return generated


async def _drop_another_texts_questions(call: Call) -> Any:
    metric = call.instance
    questions, text = metric.assessment_questions, call["test_case"].input
    is_stale = isinstance(questions, _Questions) and (questions.text != text or not questions)
    if is_stale and _was_left_out(metric, "assessment_questions"):
        metric.assessment_questions = None
    return await call.proceed()


async def _drop_another_cases_task(call: Call) -> Any:
    metric = call.instance
    configuration = original_configuration(metric)
    if configuration.current.get("_is_task_provided") is False and _was_left_out(metric, "task"):
        metric._is_task_provided = False
    return await call.proceed()


def _seams() -> Iterator[Seam]:
    yield from twin_seams("SummarizationMetric._generate_assessment_questions", _note_their_text, "text")
    yield from twin_seams("SummarizationMetric._generate_coverage_verdicts", _drop_another_texts_questions, "test_case")
    yield from twin_seams("TaskCompletionMetric._extract_task_and_outcome", _drop_another_cases_task, since="3.9.7")


PATCH = Patch(
    name="case_leftovers",
    purpose="Summarization's questions and TaskCompletion's task are each case's own",
    seams=tuple(_seams()),
    needs=("measurements",),
)
