"""The output_only patch: the fault with the patch off, and its cure."""

import copy
import pickle

import builtin_metrics
import deepeval.metrics
import pytest
from deepeval.errors import MissingTestCaseParamsError
from deepeval.metrics import BaseConversationalMetric, ToxicityMetric
from deepeval.test_case import LLMTestCase
from providers import StandIn, chat_model

import deepeval_ext

IS_PYDANTIC = hasattr(LLMTestCase, "model_fields")
# Before 3.x the image metrics take a case of another class. Arena and Jev metrics need a judge of their own kind.
SINGLE_TURN = [
    name
    for name, metric in builtin_metrics.all_metrics().items()
    if not issubclass(metric, BaseConversationalMetric)
    and not any(kind in name for kind in ("Conversational", "Arena", "Jev", "Multimodal", "ToolPermission"))
    and ("MCP" not in name or hasattr(deepeval.metrics, "Verdict"))  # before 4.x it needs the mcp package
    and (IS_PYDANTIC or "Image" not in name)
]


@pytest.fixture(scope="module")
def server():
    with StandIn() as server:
        yield server


@pytest.fixture(scope="module")
def judge(server):
    return deepeval_ext.LangChainModel(chat_model("openai", server.url))


def measure(metric, case):
    metric.measure(case)
    return metric.score


def test_stock_demands_an_input():
    deepeval_ext.revert()
    try:
        with pytest.raises((TypeError, ValueError), match="input"):
            LLMTestCase(actual_output="a cat")
    finally:
        deepeval_ext.apply()
    assert LLMTestCase(actual_output="a cat").input == ""


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", SINGLE_TURN)
def test_metric_refuses_exactly_if_it_shows_the_judge_the_input(name, server, judge):
    server.requests.clear()
    with_input = measure(builtin_metrics.build(name, judge), builtin_metrics.single_turn(name))
    metric, alone = builtin_metrics.build(name, judge), builtin_metrics.single_turn(name, input=None)
    if any(builtin_metrics.INPUT in request.prompt for request in server.requests):
        with pytest.raises(MissingTestCaseParamsError, match="metric reads 'input'") as refusal:
            measure(metric, alone)
        assert metric.__name__ in str(refusal.value)
    else:
        assert measure(metric, alone) == with_input


def test_omitted_is_told_from_empty_wherever_the_case_goes(judge):
    metric = builtin_metrics.build("AnswerRelevancyMetric", judge)
    alone = LLMTestCase(actual_output="a cat")
    rebuilt = LLMTestCase(input=alone.input, actual_output="a dog")
    for case in (copy.deepcopy(alone), pickle.loads(pickle.dumps(alone)), rebuilt):
        with pytest.raises(MissingTestCaseParamsError):
            measure(metric, case)
    alone.input = "Which pet?"
    assert measure(metric, alone) == measure(metric, LLMTestCase(input="", actual_output="a cat")) == 1


def test_subclass_that_measures_in_its_own_way_is_refused(judge):
    class InContext(ToxicityMetric):
        def measure(self, test_case, *args, **kwargs):
            test_case.actual_output = f"{test_case.input} {test_case.actual_output}"
            return super().measure(test_case)

    with pytest.raises(MissingTestCaseParamsError):
        measure(InContext(model=judge), LLMTestCase(actual_output="a cat"))


def test_misspelt_input_still_raises():
    with pytest.raises((TypeError, ValueError), match="inptu"):
        LLMTestCase(inptu="Which pet?", actual_output="a cat")


if IS_PYDANTIC:

    def test_rows_validate_by_the_same_rules():
        assert "input" not in LLMTestCase.model_validate({"actualOutput": "a cat"}).model_fields_set
        with pytest.raises(ValueError, match='did you mean "input"'):
            LLMTestCase.model_validate_json('{"inptu": "Which pet?", "actual_output": "a cat"}')
        assert LLMTestCase(input="Which pet?", actual_output="a cat", row_number=7).input == "Which pet?"
