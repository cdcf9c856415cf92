"""Each test marked `concurrent` has its own cases, traces and metrics. Barriers prove that the tests overlap."""

from xml.etree import ElementTree

import pytest
from harness import RELEASE
from providers import StandIn

SUITE = """
    import asyncio, os, threading, time, openai, pytest
    from concurrent.futures import ThreadPoolExecutor
    from deepeval import assert_test
    from deepeval.dataset import EvaluationDataset, Golden
    from harness import RELEASE, Check, Says, answers, evaluate

    pytestmark = pytest.mark.concurrent(4)
    each = pytest.mark.parametrize("order", ["tea 0", "milk 1", "tea 2", "crash 3"])
    together = threading.Barrier(4, timeout=60).wait

    class Waits(Says):
        def measure(self, test_case, *args, **kwargs):
            super().measure(test_case)
            together()
            if "crash" in test_case.actual_output:
                raise OSError(test_case.actual_output)
            time.sleep(0.05)
            return self.score

    SHARED = Waits("tea")

    @each
    def test_async(order): assert_test(answers(order)[0], [SHARED])

    @each
    def test_sync(order): assert_test(answers(order)[0], [SHARED], run_async=False)

    @each
    def test_evaluate(order):
        [result] = evaluate(answers(order), [SHARED], run_async=False, ignore_errors=True)
        assert result.success

    @each
    def test_own_metric(order):
        together()
        assert_test(answers(order)[0], [metric := Says(order)], run_async=False)
        assert metric.score == 1

    @each
    def test_thread_with_no_context(order):
        together()
        if order == "tea 2":
            with ThreadPoolExecutor() as pool:
                pool.submit(assert_test, answers("no context")[0], [Says()], run_async=False).result()
        together()

    CLIENT = openai.AsyncOpenAI(api_key="stand-in", base_url=os.environ["JUDGE_URL"], max_retries=0, timeout=20)

    class Asks(Check):
        def holds(self, test_case): return True

        async def a_measure(self, test_case, *args, **kwargs):
            for _ in range(10):
                await CLIENT.chat.completions.create(model="gpt-4o-mini", messages=[{"role": "user", "content": "?"}])
                together()
            return self.measure(test_case)

    @each
    def test_shared_client(order): assert_test(answers(order)[0], [Asks()])

    if RELEASE >= (3, 9, 9):
        from deepeval.evaluate.configs import AsyncConfig
        from deepeval.tracing import observe, update_current_trace

        @observe(metrics=[SHARED])
        def brew(order): return order

        @observe()
        def pour(order):
            together()
            return order

        @each
        def test_spans(order):
            pour(order), brew(order)
            assert_test(golden=Golden(input=order))

        @each
        def test_trace(order):
            pour(order)
            assert_test(golden=Golden(input=order), metrics=[SHARED])

        @each
        def test_own_metric_on_a_trace(order):
            pour(order)
            assert_test(golden=Golden(input=order), metrics=[metric := Says(order)])
            assert metric.score == 1

        @observe(metrics=[Says("tea")])
        def serve(order):
            update_current_trace(output=order)
            return pour(order)

        @each
        def test_loop(order):
            for golden in EvaluationDataset([Golden(input=order)]).evals_iterator(async_config=AsyncConfig(False)):
                serve(order)
"""
ORDERS = ["tea 0", "milk 1", "tea 2", "crash 3"]
traced = pytest.mark.skipif(RELEASE < (3, 9, 9), reason="assert_test does not judge the test's own calls yet")


@pytest.fixture(scope="module", params=["pytest", pytest.param("deepeval test run", marks=pytest.mark.ci_only)])
def ran(request, new_sandbox):
    sandbox = new_sandbox()
    sandbox.write("conftest.py", "import deepeval_ext")
    sandbox.write("pytest.ini", "[pytest]\njunit_family = legacy\naddopts = --junitxml=junit.xml --strict-markers")
    sandbox.write("test_shop.py", SUITE)
    with StandIn() as judge:
        sandbox.run(*request.param.split(), "test_shop.py", status=1, JUDGE_URL=f"{judge.url}/v1")
    return sandbox


def cases_of(sandbox, test):
    cases = [case for case in sandbox.cases() if f"::{test}[" in case.get("pytest", {}).get("nodeId", "")]
    names = [f"{test}[{order}]" for order in ORDERS]
    assert [case["pytest"]["nodeId"] for case in cases] == [f"test_shop.py::{name}" for name in names]
    assert [case["actualOutput"] for case in cases] == ORDERS
    assert [case["name"] for case in cases] == names
    return cases


@pytest.mark.parametrize(
    "test",
    [
        "test_async",
        "test_sync",
        "test_evaluate",
        *(pytest.param(t, marks=traced) for t in ("test_spans", "test_trace")),
    ],
)
def test_a_shared_metric_gives_each_test_its_own_result(ran, test):
    assert [(case["status"], case["pytest"]["outcome"]) for case in cases_of(ran, test)] == [
        ("passed", "passed"),
        ("failed", "failed"),
        ("passed", "passed"),
        ("errored", "failed"),
    ]


@pytest.mark.parametrize("test", ["test_own_metric", "test_shared_client"])
def test_what_works_one_at_a_time_works_in_threads(ran, test):
    assert [case["pytest"]["outcome"] for case in cases_of(ran, test)] == ["passed"] * 4


@traced
def test_a_tests_own_metric_keeps_its_score_after_a_traced_assertion(ran):
    assert [case["pytest"]["outcome"] for case in cases_of(ran, "test_own_metric_on_a_trace")] == ["passed"] * 4


@traced
@pytest.mark.parametrize("test", ["test_spans", "test_trace", "test_loop"])
def test_a_trace_holds_the_steps_of_its_own_test(ran, test, request):
    if test == "test_loop" and request.node.callspec.params["ran"] != "pytest":
        pytest.skip("DeepEval's own command cannot run a sync loop inside a test")
    for order, case in zip(ORDERS, cases_of(ran, test), strict=True):
        outputs = [span["output"] for span in case["trace"]["baseSpans"] if span["name"] == "pour"]
        assert outputs == [order]


def test_a_case_that_cannot_be_placed_is_given_to_no_test(ran):
    [case] = [case for case in ran.cases() if case.get("actualOutput") == "no context"]
    assert (case["name"], case.get("pytest")) == ("test_case_0", None)


def test_junit_has_each_tests_own_score_error_and_time(ran):
    tests = list(ElementTree.parse(ran.path / "junit.xml").iter("testcase"))[:4]
    assert [[each.get("value") for each in test.iter("property")] for test in tests[:3]] == [["1.0"], ["0.0"], ["1.0"]]
    assert tests[3].find("failure").get("message") == "OSError: crash 3"
    assert float(tests[2].get("time")) >= 0.05
