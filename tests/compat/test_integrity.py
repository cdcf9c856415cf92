"""No false pass: each fault with its patch off, and the right result with it on."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import pytest
from deepeval.errors import MissingTestCaseParamsError
from harness import RELEASE, Check, Says, answers, evaluate, results, scores
from switches import needs, off_and_on, without

from deepeval_ext.results.case import SavedCase

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])


def statuses(run):
    return [case["status"] for case in run["testCases"]]


class RaisesOn(Says):
    def __init__(self, output, error):
        super().__init__("tea")
        self.output, self.error_to_raise = output, error

    def holds(self, test_case):
        if test_case.actual_output == self.output:
            raise self.error_to_raise
        return super().holds(test_case)


@off_and_on("measurements", stock=["old", "old"], ours=["old", None])
def test_a_reason_is_not_left_over_from_the_case_before(layer, expected):
    class Explains(Check):
        def holds(self, test_case):
            if test_case.input == "q0":
                self.reason = "old"
            return True

    with layer():
        assert [data.reason for data in results(answers("a", "b"), [Explains()], run_async=False)] == expected


@BOTH_MODES
def test_a_metric_that_raises_is_an_error_and_the_finished_cases_are_saved(saved, run_async):
    with pytest.raises(OSError, match="judge is down"):
        metrics = [RaisesOn("down", OSError("judge is down"))]
        evaluate(answers("tea", "down"), metrics, run_async=run_async, max_concurrent=1)
    [run] = saved()
    assert (run["run"]["status"], statuses(run), run["testPassed"]) == ("interrupted", ["passed", "errored"], 1)
    assert "judge is down" in run["testCases"][1]["metricsData"][0]["error"]


def test_without_the_patch_a_run_that_raises_is_lost(tmp_path, monkeypatch):
    monkeypatch.setenv("DEEPEVAL_RESULTS_FOLDER", "results")
    with without("recording"), pytest.raises(OSError):
        evaluate(answers("tea", "down"), [RaisesOn("down", OSError())], run_async=False)
    assert not (tmp_path / "results").exists()


@BOTH_MODES
def test_ctrl_c_saves_the_finished_cases(saved, run_async):
    with pytest.raises(KeyboardInterrupt):
        metrics = [RaisesOn("stop", KeyboardInterrupt())]
        evaluate(answers("tea", "milk", "stop", "tea"), metrics, run_async=run_async, max_concurrent=1)
    [run] = saved()
    assert (run["run"]["status"], statuses(run)) == ("interrupted", ["passed", "failed"])
    assert scores(answers("tea"), [Says("tea")]) == [1]
    assert len(saved()[1]["testCases"]) == 1


@BOTH_MODES
def test_skipped_and_errored_cases_are_saved_in_input_order(saved, run_async):
    class Moody(Says):
        def holds(self, test_case):
            errors = {"skip": MissingTestCaseParamsError("no context"), "error": ValueError("bad")}
            if test_case.actual_output in errors:
                raise errors[test_case.actual_output]
            return super().holds(test_case)

    cases = answers("tea", "skip", "error", "milk")
    evaluate(cases, [Moody("tea")], run_async=run_async, ignore_errors=True, skip_on_missing_params=True)
    [run] = saved()
    assert statuses(run) == ["passed", "skipped", "errored", "failed"]
    assert (run["run"]["status"], run["testPassed"], run["testFailed"]) == ("complete", 1, 2)


def test_a_metric_that_skips_itself_is_left_out(saved):
    class NotApplicable(Check):
        async def a_measure(self, test_case, *args, **kwargs):
            self.skipped = True

    assert [data.name for data in results(answers("tea"), [Says("tea"), NotApplicable()])] == ["Says"]
    assert statuses(saved()[0]) == ["passed"]


def test_a_mocked_measure_is_left_to_its_author():
    metric = Says("tea")
    metric.measure, metric.score, metric.success = mock.Mock(), 1.0, True
    assert results(answers("milk"), [metric], run_async=False)[0].success


@pytest.mark.skipif(RELEASE < (4,), reason="no classifiers yet")
def test_a_wrong_label_fails_the_saved_case(saved):
    from deepeval.classifiers.base_classifier import BaseClassifier, Label

    class Drink(BaseClassifier):
        name, labels = "Drink", (Label("hot"), Label("cold"))

        async def a_classify(self, test_case, *args, **kwargs):
            self.label, self.reason = "cold", "It is iced."

    evaluate(answers("tea", expected_labels={"Drink": "hot"}), [Says("tea")], classifiers=[Drink()])
    evaluate(answers("tea", expected_labels={"Drink": "cold"}), None, classifiers=[Drink()])
    first, alone = (run["testCases"][0] for run in saved())
    assert alone["status"] == "passed"
    assert (first["status"], first["success"], first["classifications"][0]["label"]) == ("failed", False, "cold")


def test_a_run_in_which_every_metric_errored_is_saved(saved):
    evaluate(answers("down"), [RaisesOn("down", OSError("down"))], ignore_errors=True)
    assert statuses(saved()[0]) == ["errored"]


@pytest.mark.skipif(RELEASE < (4,), reason="no flaky metrics yet")
def test_the_file_and_its_reader_agree_on_a_case_with_only_a_flaky_result(saved):
    flaky = Says("tea")
    flaky.flaky = True
    evaluate(answers("tea"), [flaky, RaisesOn("tea", MissingTestCaseParamsError())], skip_on_missing_params=True)
    [case] = saved()[0]["testCases"]
    assert case.pop("status") == SavedCase.model_validate(case).status == "unjudged"


def test_an_error_needs_no_answer_from_is_successful():
    class Naive(RaisesOn):
        def is_successful(self):
            return self.score >= self.threshold

    [data] = results(answers("down"), [Naive("down", OSError("down"))], ignore_errors=True)
    assert (data.success, data.error) == (False, "down")


@off_and_on("type_errors", stock=2, ours=1)
@BOTH_MODES
def test_a_type_error_inside_a_metric_is_not_retried(layer, expected, run_async):
    calls = []

    class Faulty(Check):
        def holds(self, test_case):
            calls.append(test_case.input)
            return None + 1

    with layer(), pytest.raises(TypeError):
        evaluate(answers("a"), [Faulty()], run_async=run_async)
    assert len(calls) == expected


@BOTH_MODES
def test_a_metric_without_deepevals_private_keywords_still_runs_and_its_errors_can_be_ignored(saved, run_async):
    class Bare(RaisesOn):
        def measure(self, test_case):
            return super().measure(test_case)

        async def a_measure(self, test_case):
            return self.measure(test_case)

    evaluate(answers("tea", "odd"), [Bare("odd", TypeError("odd"))], run_async=run_async, ignore_errors=True)
    assert statuses(saved()[0]) == ["passed", "errored"]


@off_and_on("pending_cases", stock=["q1"], ours=[])
def test_the_cases_of_a_run_that_raised_do_not_run_in_the_next(layer, expected):
    late = []

    class Slow(Check):
        async def a_measure(self, test_case, *args, **kwargs):
            if test_case.input == "q0":
                raise OSError
            await next_run_began.wait()
            late.append(test_case.input)

    class Next(Says):
        async def a_measure(self, test_case, *args, **kwargs):
            next_run_began.set()
            await asyncio.sleep(0.05)
            return self.measure(test_case)

    next_run_began = asyncio.Event()
    with layer():
        with pytest.raises(OSError):
            evaluate(answers("a", "b"), [Slow()])
        evaluate(answers("a"), [Next()])
    assert late == expected


@needs("run_deadline")
@off_and_on("run_deadline", stock={1, None}, ours={1})
def test_a_long_run_of_quick_cases_is_not_cut_off(layer, expected, monkeypatch):
    class Waits(Says):
        async def a_measure(self, test_case, *args, **kwargs):
            await asyncio.sleep(0.1)
            return self.measure(test_case)

    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "1")
    monkeypatch.setenv("DEEPEVAL_TASK_GATHER_BUFFER_SECONDS_OVERRIDE", "0")
    with layer():
        found = scores(answers(*"a" * 14), [Waits()], max_concurrent=1, ignore_errors=True)
    assert set(found + [None] * (14 - len(found))) == expected


@needs("run_deadline")
def test_each_async_case_keeps_its_own_timeout(monkeypatch, saved):
    class Hangs(Says):
        async def a_measure(self, test_case, *args, **kwargs):
            self.measure(test_case)
            await asyncio.sleep(60 if test_case.input == "q0" else 0)

    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.5")
    evaluate(answers("a", "b"), [Hangs()], ignore_errors=True)
    assert statuses(saved()[0]) == ["errored", "passed"]


@needs("timed_out_threads")
@off_and_on("timed_out_threads", stock=(1, True), ours=(0, False))
def test_a_timed_out_thread_does_not_touch_the_next_case(layer, expected, monkeypatch):
    second_has_scored, first_has_scored = threading.Event(), threading.Event()

    class Overlaps(Says):
        def measure(self, test_case, *args, **kwargs):
            if test_case.input == "q0":
                second_has_scored.wait(10)
            super().measure(test_case)
            (first_has_scored if test_case.input == "q0" else second_has_scored).set()
            first_has_scored.wait(10)
            time.sleep(0.05 * (test_case.input == "q1"))

    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "1")
    with layer():
        found = results(answers("tea", "milk"), [Overlaps("tea")], run_async=False, ignore_errors=True)
    verdicts = [(data.score, data.success) for data in found]
    assert (verdicts[0], set(verdicts[1:])) == ((None, False), {expected})


@needs("timed_out_threads")
def test_the_run_after_a_timeout_leaves_its_score_on_the_users_metric(monkeypatch):
    release = threading.Event()

    class Stalls(Says):
        def holds(self, test_case):
            return test_case.actual_output == "tea" or release.wait(10)

    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.5")
    metric = Stalls()
    for output in ("hangs", "tea"):
        evaluate(answers(output), [metric], run_async=False, ignore_errors=True)
    score = metric.score
    release.set()
    assert score == 1


@needs("timed_out_threads")
def test_metrics_that_a_timeout_kept_from_running_do_not_inherit_a_pass(monkeypatch, saved):
    release = threading.Event()

    class Stalls(Says):
        def holds(self, test_case):
            return test_case.input == "q0" or release.wait(10)

    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.5")
    evaluate(answers("tea", "tea"), [Stalls(), Says("tea")], run_async=False, ignore_errors=True)
    release.set()
    assert [(m["success"], "error" in m) for m in saved()[0]["testCases"][1]["metricsData"]] == [(False, True)] * 2


@BOTH_MODES
def test_runs_in_two_threads_keep_their_own_cases_and_scores(saved, run_async):
    both_have_scored = threading.Barrier(2, timeout=20)

    class Meets(Says):
        def measure(self, test_case, *args, **kwargs):
            super().measure(test_case)
            both_have_scored.wait()

    def run(output):
        return scores(answers(output, output), [shared], run_async=run_async, show_indicator=False, write_cache=False)

    shared = Meets("tea")
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["tea", "milk"])) == [[1, 1], [0, 0]]
    assert sorted(map(statuses, saved())) == [["failed", "failed"], ["passed", "passed"]]


@pytest.mark.skipif(not (2, 9) <= RELEASE < (3,), reason="only 2.9 takes an observed callback in evaluate()")
@off_and_on("span_metrics", stock=[1, 1, 1], ours=[0, 0, 1])
def test_the_spans_of_an_observed_callback_keep_their_own_scores(layer, expected, saved):
    from deepeval.dataset import Golden
    from deepeval.tracing import observe, update_current_span

    @observe(metrics=[Says("tea")])
    def app(question):
        update_current_span(test_case=answers(question)[0])

    with layer():
        evaluate(None, None, goldens=[Golden(input=word) for word in ("milk", "water", "tea")], observed_callback=app)
    assert [m.get("score") for m in TestTraces.span_results(saved()[0])] == expected


@pytest.mark.skipif(RELEASE < (3, 9), reason="these releases have no evals_iterator")
class TestTraces:
    @staticmethod
    def iterate(outputs, metric, stop_after=None, run_async=True, on_trace=(), **errors):
        from deepeval.dataset import EvaluationDataset, Golden
        from deepeval.evaluate.configs import AsyncConfig, ErrorConfig
        from deepeval.tracing import observe, update_current_span, update_current_trace

        @observe(metrics=[metric] if metric else None)
        def app(question, api_key):
            update_current_span(output=question)
            update_current_trace(input=question, output=question)
            if question == "crash":
                raise OSError("the app crashed")
            return question

        dataset = EvaluationDataset(goldens=[Golden(input=output) for output in outputs])
        options = {"async_config": AsyncConfig(run_async=run_async), "error_config": ErrorConfig(**errors)}
        for golden in dataset.evals_iterator(metrics=list(on_trace) or None, **options):
            if golden.input == stop_after:
                break
            with suppress(OSError):
                app(golden.input, api_key="sk-an-argument")

    @staticmethod
    def span_results(run):
        return [
            m for case in run["testCases"] for span in case["trace"]["baseSpans"] for m in span.get("metricsData", [])
        ]

    @off_and_on("span_metrics", stock=[1, 1, 1], ours=[0, 0, 1])
    def test_concurrent_spans_keep_their_own_scores(self, layer, expected, saved):
        with layer():
            self.iterate(["milk", "water", "tea"], Says("tea"))
        assert [m.get("score") for m in self.span_results(saved()[0])] == expected

    @off_and_on("span_metrics", stock=1, ours=3)
    def test_a_trace_and_all_its_steps_are_measured_together(self, layer, expected, saved):
        from deepeval.dataset import EvaluationDataset, Golden
        from deepeval.tracing import observe, update_current_span, update_current_trace

        under_way, most = set(), []

        class Slow(Says):
            async def a_measure(self, test_case, *args, **kwargs):
                under_way.add(test_case.input)
                await asyncio.sleep(0.2 if test_case.input == "trace" else 0.05)
                most.append(len(under_way))
                under_way.remove(test_case.input)
                return self.measure(test_case)

        @observe(metrics=[Slow("tea")])
        def inner():
            update_current_span(input="inner", output="milk")

        @observe(metrics=[Slow("tea")])
        def outer():
            inner()
            update_current_span(input="outer", output="tea")
            update_current_trace(input="trace", output="tea")

        with layer():
            for _ in EvaluationDataset([Golden(input="q")]).evals_iterator(metrics=[Slow("tea")]):
                outer()
        [case] = saved()[0]["testCases"]
        assert [m["score"] for m in (case["metricsData"][0], *self.span_results(saved()[0]))] == [1, 1, 0]
        assert (max(most), case["status"]) == (expected, "failed")

    @BOTH_MODES
    def test_spans_have_extra_and_their_arguments_are_masked(self, saved, tmp_path, run_async):
        self.iterate(["milk", "a tea"], Says("tea"), run_async=run_async)
        assert [m["extra"]["at"] for m in self.span_results(saved()[0])] == [-1, 2]
        assert not [file for file in tmp_path.rglob("*") if file.is_file() and b"sk-an" in file.read_bytes()]

    @BOTH_MODES
    def test_a_span_that_crashed_does_not_inherit_a_pass(self, saved, run_async):
        self.iterate(["tea", "crash"], Says("tea"), run_async=run_async)
        assert statuses(saved()[0]) == ["passed", "errored"]
        assert sum(m["success"] for m in self.span_results(saved()[0])) == 1

    @BOTH_MODES
    def test_a_span_metric_that_raises_is_saved_as_an_error(self, saved, run_async):
        with pytest.raises(ValueError, match="no judge"):
            self.iterate(["down"], RaisesOn("down", ValueError("no judge")), run_async=run_async)
        [case] = saved()[0]["testCases"]
        assert (case["status"], case["success"]) == ("errored", False)
        [result] = [result for span in case["trace"]["baseSpans"] for result in span.get("metricsData", ())]
        assert "no judge" in result["error"] and not case["metricsData"]

    @BOTH_MODES
    def test_a_skipped_trace_metric_is_not_an_error(self, saved, run_async):
        metric = RaisesOn("skip", MissingTestCaseParamsError())
        self.iterate(["tea", "skip"], None, run_async=run_async, on_trace=[metric], skip_on_missing_params=True)
        assert statuses(saved()[0]) == ["passed", "skipped"]

    @pytest.mark.skipif(RELEASE < (4,), reason="earlier releases print no verdict for a span")
    def test_a_span_whose_metrics_pass_is_shown_as_passed(self, capsys):
        self.iterate(["tea"], Says("tea"))
        assert "✅ app" in capsys.readouterr().out

    def test_break_saves_the_finished_cases(self, saved):
        self.iterate(["tea", "milk", "stop", "tea"], Says("tea"), stop_after="stop", run_async=False)
        [run] = saved()
        assert (run["run"]["status"], statuses(run)) == ("interrupted", ["passed", "failed"])
