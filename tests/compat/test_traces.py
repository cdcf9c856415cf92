"""A traced app that raises, or a loop that ends early, loses nothing."""

from contextlib import suppress

import pytest
from harness import RELEASE, Says
from switches import off_and_on

if RELEASE < (3, 9):
    pytest.skip("these releases have no evals_iterator", allow_module_level=True)

from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate.configs import AsyncConfig
from deepeval.tracing import observe, update_current_trace

from deepeval_ext import load_run

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])


class Paid(Says):
    def holds(self, test_case):
        self.evaluation_cost = 0.25
        return super().holds(test_case)


def goldens(*inputs, run_async=True):
    dataset = EvaluationDataset([Golden(input=text) for text in inputs])
    return dataset.evals_iterator(async_config=AsyncConfig(run_async=run_async))


def traced(function, *metrics):
    return observe(metrics=list(metrics) or None)(function)


def brew(order):
    if order == "crash":
        raise OSError("no water")
    return order


def steps(case):
    return {span["name"] for span in case["trace"]["baseSpans"]} - {"Test Wrapper"}


@BOTH_MODES
def test_an_app_that_raises_keeps_its_steps_and_says_why(saved, run_async):
    def warm(order):
        return order

    def serve(order):
        return traced(warm)(order), traced(brew)(order)

    for golden in goldens("crash", run_async=run_async):
        with suppress(OSError):
            traced(serve, Says("tea"))(golden.input)
    [case] = saved()[0]["testCases"]
    assert (case["status"], case["success"], case["error"]) == ("errored", False, "brew raised: no water")
    assert steps(case) == {"serve", "warm", "brew"}


@BOTH_MODES
def test_an_app_that_gets_over_a_failed_step_passes_with_its_cost_and_tags(saved, run_async):
    def serve(order):
        update_current_trace(tags=["返品"], metadata={"plan": "free"})
        with suppress(OSError):
            traced(brew, Paid("tea"))("crash")
        return traced(brew, Paid("tea"))(order)

    for golden in goldens("tea", run_async=run_async):
        traced(serve, Paid("tea"))(golden.input)
    [run] = saved()
    [case] = run["testCases"]
    assert (case["status"], case["evaluationCost"], run["evaluationCost"]) == ("passed", 0.5, 0.5)
    assert (case["tags"], case["metadata"]) == (["返品"], {"plan": "free"})


@off_and_on("early_exit", stock=[], ours=["passed", "failed"])
def test_break_keeps_what_the_app_had_answered(layer, expected, saved):
    with layer():
        for golden in goldens("tea", "milk", "stop", "tea"):
            if golden.input == "stop":
                break
            traced(brew, Says("tea"))(golden.input)
    [run] = saved()
    assert (run["run"]["status"], [case["status"] for case in run["testCases"]]) == ("interrupted", expected)


@BOTH_MODES
def test_an_exception_in_the_loop_keeps_the_case_that_raised_it(saved, run_async):
    with pytest.raises(OSError, match="no water"):
        for golden in goldens("tea", "crash", "tea", run_async=run_async):
            traced(brew, Says("tea"))(golden.input)
    [run] = saved()
    assert (run["run"]["status"], [case["status"] for case in run["testCases"]]) == (
        "interrupted",
        ["passed", "errored"],
    )


@pytest.mark.skipif(RELEASE < (3, 9, 9), reason="3.9.7 keeps every call")
@off_and_on("observed_calls", stock="passed", ours="failed")
def test_a_sync_loop_judges_every_call_for_a_golden(layer, expected, saved):
    with layer():
        for _ in goldens("both", run_async=False):
            traced(brew, Says("tea"))("tea")
            traced(brew, Says("tea"))("milk")
    assert saved()[0]["testCases"][0]["status"] == expected


def test_quick_steps_of_different_kinds_keep_their_order():
    kinds = ["tool", None, "tool", None] * 5

    def serve(order):
        for number, kind in enumerate(kinds):
            observe(type=kind, name=f"step {number}")(brew)(order)
        return order

    for golden in goldens("tea"):
        traced(serve, Says("tea"))(golden.input)
    spans = [span for span, _ in load_run().cases[0].trace.tree() if span.name.startswith("step")]
    assert [span.name for span in spans] == [f"step {number}" for number in range(len(kinds))]
    assert len({span.start_time for span in spans}) == len(kinds)


def test_a_step_that_crashed_is_not_billed_for_the_case_before(saved):
    step = traced(brew, Paid("tea"))
    for golden in goldens("tea", "crash", run_async=False):
        with suppress(OSError):
            step(golden.input)
    assert saved()[0]["evaluationCost"] == 0.25
