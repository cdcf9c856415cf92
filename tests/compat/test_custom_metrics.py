"""Ordinary custom metrics that stop a run of stock DeepEval, or that `params` could show too little of."""

from contextlib import nullcontext

import pytest
from harness import Check, Says, answers, results
from judges import Scripted
from pydantic import ValidationError
from switches import without


class Keeps(Check):
    def __init__(self, evaluation_model=None, criteria=None, inner=None):
        self.evaluation_model, self.criteria, self.inner = evaluation_model, criteria, inner

    def holds(self, test_case):
        return True


def is_polite(text):
    return True


@pytest.mark.ci_only
@pytest.mark.parametrize(
    "arguments", [{"evaluation_model": Scripted()}, {"criteria": ["short", "polite"]}], ids=["judge", "list"]
)
def test_stock_stops_at_an_attribute_of_another_type_than_its_own_metrics_have(arguments):
    with without("all"), pytest.raises(ValidationError, match=r"evaluation_?[mM]odel|criteria"):
        results(answers("cat"), [Keeps(**arguments)], run_async=False)


@pytest.mark.parametrize("run_async", [False, True])
@pytest.mark.parametrize(
    "layer",
    [nullcontext, pytest.param(lambda: without("cache"), marks=pytest.mark.ci_only)],
    ids=["our cache", "stock's cache"],
)
def test_judge_in_evaluation_model_is_saved_as_its_name(layer, run_async):
    with layer():
        [result] = results(answers("cat"), [Keeps(Scripted())], run_async=run_async)
    assert (result.score, result.evaluation_model) == (1, "scripted")


def test_params_show_a_list_of_criteria_a_function_and_an_inner_metrics_own_params():
    [result] = results(answers("cat"), [Keeps(criteria=["short", is_polite], inner=Says("cat"))])
    word, function = result.extra["params"]["criteria"]
    assert (result.score, word) == (1, "short") and function.endswith("is_polite")
    assert result.extra["params"]["inner"] == {"metric": "Says", "params": {"phrase": "cat"}}
