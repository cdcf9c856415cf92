"""Test cases with no input.

DeepEval demands an `input` on every case, though many metrics judge the output alone. With this patch it may be left
out, and reads as "". A metric that would judge the output against that empty text refuses the case instead.

`input=""` is an input. A case with no input and an unknown keyword, such as `inptu=`, still raises. A hand-written or
Ragas metric sees "", unless it lists the input in a call to `check_llm_test_case_params`. In `update_current_span` and
`update_current_trace`, a case with no input leaves the traced function's arguments as the input.
"""

import copy
import dataclasses
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Any

from pydantic import AliasChoices, BaseModel
from pydantic.fields import FieldInfo

from deepeval_ext.patching import Call, Patch, Seam, Symbol, wrap
from deepeval_ext.patching.fields import set_field
from deepeval_ext.stock import is_deepevals

_TEST_CASE = Symbol("LLMTestCase", "test_case")
_MISSING_PARAMS = Symbol("MissingTestCaseParamsError", "errors")
# These list `input` as required, and never read it.
_BLIND_TO_INPUT = {
    "AgentLoopDetectionMetric",
    "BiasMetric",
    "ContextualRecallMetric",
    "ExactMatchMetric",
    "FaithfulnessMetric",
    "HallucinationMetric",
    "ImageCoherenceMetric",
    "ImageHelpfulnessMetric",
    "ImageReferenceMetric",
    "JsonCorrectnessMetric",
    "MisuseMetric",
    "NonAdviceMetric",
    "PatternMatchMetric",
    "PIILeakageMetric",
    "PlanAdherenceMetric",
    "PlanQualityMetric",
    "RoleViolationMetric",
    "StepEfficiencyMetric",
    "ToxicityMetric",
}


class OmittedInput(str):
    """The empty `input` of a case that was given none."""

    omitted = True  # how JudgeMetric, which may not import a patch, tells


def _reads_input(metric: Any, case: Any) -> bool:
    # A subclass that measures in its own way is taken at its word.
    measurer = next(cls for cls in type(metric).__mro__ if {"measure", "a_measure"} & vars(cls).keys())
    name = measurer.__name__ if is_deepevals(measurer) else ""
    if name == "ToolCorrectnessMetric":
        return bool(getattr(metric, "available_tools", None))
    if name == "TaskCompletionMetric":
        return not isinstance(getattr(case, "_trace_dict", None), dict)
    return name not in _BLIND_TO_INPUT


def _refuse_if_input_is_read(call: Call) -> Any:
    case = call["test_case"]
    if isinstance(getattr(case, "input", None), OmittedInput):
        metric = call["metric"]
        required = [param.value for param in call["test_case_params"]]
        if "input" in required and _reads_input(metric, case):
            metric.error = (
                f"The '{metric.__name__}' metric reads 'input', which this test case lacks. "
                "Give the case its input, or leave the metric out."
            )
            raise _MISSING_PARAMS.value(metric.error)
    return call.proceed()


def _leave_the_steps_input(call: Call) -> Any:
    """DeepEval copies a case's fields onto the span, and makes no case of a span whose input is empty."""
    case = call["test_case"]
    if not (isinstance(case, BaseModel) and isinstance(getattr(case, "input", None), OmittedInput)):
        return call.proceed()
    unset = case.model_copy(update={"input": None})  # which stands for the arguments of the traced function
    return call.proceed(test_case=unset)


def _default_the_argument(call: Call) -> Any:
    return call.proceed(input=OmittedInput()) if not call.args and "input" not in call.kwargs else call.proceed()


def _without_misspellings(model: type[BaseModel], data: Any) -> Any:
    """The model ignores unknown keys, so on stock it is only the missing input that gives `inptu=` away."""
    if not (isinstance(data, dict) and isinstance(data.get("input", OmittedInput()), OmittedInput)):
        return data
    known = {key for name, field in model.model_fields.items() for key in (name, *_aliases(field))}
    if unknown := [str(key) for key in data if key not in known]:
        guess = "".join(f' (did you mean "{name}"?)' for name in get_close_matches(unknown[0], known, n=1))
        raise ValueError(f'LLMTestCase was given no "input", and has no field "{unknown[0]}"{guess}')
    return {key: value for key, value in data.items() if key != "input"}  # validation would make it a plain str


def _aliases(field: FieldInfo) -> list[Any]:
    alias = field.validation_alias
    return list(alias.choices) if isinstance(alias, AliasChoices) else [alias or field.alias or ""]


def _make_input_optional(undo: ExitStack) -> None:
    case = _TEST_CASE.value
    if dataclasses.is_dataclass(case):
        wrap(undo, case, "__init__", _default_the_argument, "input")
        return
    validators = case.__pydantic_decorators__.model_validators
    stock = validators["validate_input"]
    ours = copy.copy(stock)
    ours.func = lambda data: stock.func(_without_misspellings(case, data))
    validators["validate_input"] = ours
    set_field(undo, case, "input", FieldInfo.from_annotated_attribute(str, OmittedInput()))
    undo.callback(validators.__setitem__, "validate_input", stock)  # before set_field's undoing rebuilds the model


PATCH = Patch(
    name="output_only",
    purpose="A test case needs no input, unless its metric reads one",
    seams=(
        Seam(
            "check_llm_test_case_params",
            _refuse_if_input_is_read,
            takes=("test_case", "test_case_params", "metric"),
            essential=True,
        ),
        Seam("update_current_span", _leave_the_steps_input, ("test_case",), since="2.9.7"),
        Seam("update_current_trace", _leave_the_steps_input, ("test_case",), since="3.9.7"),
    ),
    setup=_make_input_optional,
    uses=(_TEST_CASE, _MISSING_PARAMS),
)
