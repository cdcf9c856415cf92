"""A judge is known by its requests: the tally, the cache of replies, and one rubric a batch, through real runs."""

import asyncio
import functools
import json
from contextlib import suppress
from pathlib import Path
from unittest import mock

import httpx
import pytest
from asking import CALL_COST, Asks, HandWritten, Server, tone
from deepeval import models
from deepeval.metrics import AnswerRelevancyMetric
from deepeval.test_case import LLMTestCase
from harness import METADATA, RELEASE, Check, answers, evaluate, results, scores
from judges import Scripted
from providers import API_KEY, Reply, plausible
from switches import off_and_on

from deepeval_ext import JudgeError

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
SECRET = "Zq81xLm02Pw77KdA91bb"


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.fixture
def judge(server):
    return HandWritten(server)


def cached(cases, metrics, **options):
    return results(cases, metrics, use_cache=True, ignore_errors=True, **options)


def files_with(text):
    return [file.name for file in Path(".deepeval-ext").rglob("*.*") if text.encode() in file.read_bytes()]


@BOTH_MODES
def test_a_hand_written_judge_has_its_tokens_cost_and_exchanges(judge, run_async, capsys):
    failed, passed = results(answers("tea"), [tone(judge, threshold=0.9), Asks(judge)], run_async=run_async)
    assert passed.extra["judge"] == {"calls": 1, "inputTokens": 100, "outputTokens": 10, "cost": CALL_COST}
    assert (passed.evaluation_model, failed.evaluation_cost) == ("gemini-2.5-flash", 2 * CALL_COST)
    assert ["tea" in exchange["prompt"] for exchange in failed.extra["judge"]["exchanges"]] == [False, True]
    assert json.loads(failed.extra["judge"]["exchanges"][1]["reply"])["reason"] == failed.reason
    assert "Judge calls: 3 sent ($0.0002)\n" in capsys.readouterr().out
    assert files_with(judge.url) == files_with("x-goog-api-key") == []


@off_and_on("judge_calls", stock=2, ours=0)
def test_a_new_threshold_and_new_metadata_ask_nothing(server, judge, layer, expected):
    with layer():
        cached(answers("tea"), [tone(judge)])
        server.asked()
        [result] = cached(answers("tea", **{METADATA[0]: {"build": 7}}), [tone(judge, threshold=0.9)])
    assert (len(server.asked()), result.score, result.success) == (expected, 0.8, False)


@BOTH_MODES
def test_a_replayed_result_is_the_same_and_free_and_the_run_says_so(server, run_async, capsys):
    cold = cached(answers("tea", "milk"), [tone(HandWritten(server))], run_async=run_async)
    assert "Judge calls: 3 sent ($0.0002)" in capsys.readouterr().out
    warm = cached(answers("tea", "milk"), [tone(HandWritten(server))], run_async=run_async)
    assert "Judge calls: 0 sent ($0), 3 replayed ($0.0002 saved)" in capsys.readouterr().out
    assert [data.reason for data in warm] == [data.reason for data in cold]
    assert [(data.extra["cached"], data.evaluation_cost) for data in warm] == [(True, 0)] * 2
    assert not any("cached" in data.extra for data in cold)


def test_nothing_is_read_or_written_unless_the_cache_is_asked_for(server, judge):
    evaluate(answers("tea"), [Asks(judge)])
    assert not Path(".deepeval-ext/cache.sqlite3").exists()
    for options in ({"use_cache": True, "write_cache": False}, {"use_cache": True}, {}):
        evaluate(answers("tea"), [Asks(judge)], **options)
    assert len(server.asked()) == 4


def test_the_key_is_the_request_less_its_credentials(server, judge):
    def calls(judge, output="tea"):
        cached(answers(output), [Asks(judge)])
        return len(server.asked())

    assert [calls(judge), calls(judge, "milk"), calls(judge), calls(HandWritten(server), "milk")] == [1, 1, 0, 0]
    assert [calls(HandWritten(server, api_key="second")), calls(HandWritten(server, temperature=1))] == [0, 1]
    judge.url = judge.url.replace("flash", "pro")
    assert calls(judge) == 1


def test_the_judges_own_code_runs_on_a_replayed_reply(server, judge):
    class Shouts(HandWritten):
        def generate(self, prompt, schema=None):
            return super().generate(prompt).upper()

    [plain], [loud] = cached(answers("tea"), [Asks(judge)]), cached(answers("tea"), [Asks(Shouts(server))])
    assert (loud.reason, len(server.asked())) == (plain.reason.upper(), 1)


def test_a_judge_that_sends_no_request_is_left_alone():
    def logged(function):
        return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))

    class Decorated(Scripted):
        a_generate = logged(Scripted.a_generate)

    assert not hasattr(Decorated(score=8).generate, "_deepeval_ext_wraps")
    found = [cached(answers("tea"), [tone(Decorated(score=score))])[0] for score in (8, 2)]
    assert [(data.score, "judge" in data.extra) for data in found] == [(0.8, False), (0.2, False)]


def test_asking_again_on_purpose_gets_a_new_sample_and_otherwise_one_is_shared(server, judge):
    def run():
        twins = [LLMTestCase(input="q", actual_output="tea") for _ in range(2)]
        found = cached([*twins, *answers("tea")], [Asks(judge, "Polite?", "Polite?")])
        return [data.reason for data in found], len(server.asked())

    (first, twin, other), calls = run()
    assert (len({*first.split("|"), *twin.split("|")}), other, calls) == (4, first, 4)
    assert run() == ([first, twin, other], 0)


def test_a_request_that_its_client_had_to_try_again_is_replayed_all_the_same(server, judge):
    class Retries(Asks):
        def holds(self, test_case):
            with suppress(httpx.HTTPStatusError):
                return super().holds(test_case)
            return super().holds(test_case)

    server.reply_with(Reply(end="overloaded"), "yes")
    assert [cached(answers("tea"), [Retries(judge)])[0].reason for _ in range(2)] == ["yes", "yes"]
    assert len(server.asked()) == 2


def test_a_question_that_many_cases_ask_at_once_is_sent_once(server, judge):
    class Awaits(Asks):
        async def a_measure(self, test_case, *args, **kwargs):
            await self.model.a_generate("Polite?")
            return self.measure(test_case)

    cached(answers(*"abcdef"), [Awaits(judge, "{}")])
    assert len(server.asked()) == 1 + 6


def test_a_reply_that_the_checks_refuse_is_not_kept(server, judge):
    server.fields = {"score": 85}
    assert "85" in cached(answers("tea"), [tone(judge)])[0].error
    server.fields = {"score": 7}
    server.asked()
    assert (cached(answers("tea"), [tone(judge)])[0].score, server.asked()) == (0.7, ["score"])  # the steps were sound


def test_nor_is_one_that_an_inner_metric_refused(server, judge):
    class Forgives(Asks):
        def holds(self, test_case):
            with suppress(JudgeError):
                return tone(self.model, async_mode=False).measure(test_case, _show_indicator=False)
            return 0

    found = []
    for score in (85, 7):
        server.fields = {"score": score}
        found += scores(answers("tea"), [Forgives(judge)], use_cache=True)
    assert found == [0, 0.7]


def test_a_stored_reply_that_a_metric_comes_to_refuse_is_dropped_but_not_for_a_slip_in_its_code(server, judge):
    class Fails(Asks):
        def holds(self, test_case):
            super().holds(test_case)
            raise {"refuses": JudgeError, "slips": NameError}[test_case.comments]("no")

    def calls(kind, comments=None):
        cached(answers("tea", comments=comments), [kind(judge)])
        return len(server.asked())

    assert [calls(Asks), calls(Fails, "slips"), calls(Asks), calls(Fails, "refuses"), calls(Asks)] == [1, 0, 0, 0, 1]


@BOTH_MODES
def test_the_sound_replies_of_a_case_that_was_cut_short_are_not_paid_for_twice(server, judge, run_async):
    server.reply_with("first", Reply(end="overloaded"))
    with pytest.raises(httpx.HTTPStatusError):
        evaluate(answers("tea"), [Asks(judge, "First?", "Second?")], use_cache=True, run_async=run_async)
    server.reply_with("second")
    assert cached(answers("tea"), [Asks(judge, "First?", "Second?")])[0].reason == "first|second"


def test_a_cancelled_measurement_keeps_its_replies_and_its_cost(server, judge, saved):
    class Stalls(Asks):
        async def a_measure(self, test_case, *args, **kwargs):
            self.measure(test_case)
            if test_case.actual_output == "milk":
                raise KeyError("another case fails")
            await asyncio.sleep(60)

    with pytest.raises(KeyError):
        evaluate(answers("tea", "milk"), [Stalls(judge)], use_cache=True)
    assert saved()[0]["evaluationCost"] == 2 * CALL_COST
    server.asked()
    assert cached(answers("tea"), [Asks(judge)])[0].extra["cached"] and server.asked() == []


class Keyed(Check):
    def __init__(self, api_key):
        self.api_key = api_key

    def holds(self, test_case):
        return True


@pytest.mark.parametrize("known_from", ["metadata", "a later metric's params", "the environment"])
def test_a_reply_that_holds_a_secret_is_neither_stored_nor_replayed_masked(server, judge, monkeypatch, known_from):
    class Reads(Asks):
        def holds(self, test_case):
            super().holds(test_case)
            return SECRET in self.reason

    server.fields = {"reason": f"It leaks {SECRET}."}
    fields = {METADATA[0]: {"api_key": SECRET}} if known_from == "metadata" else {}
    monkeypatch.setenv("SHOP_API_KEY", SECRET if known_from == "the environment" else "")
    metrics = [Reads(judge), Keyed(SECRET if "params" in known_from else None)]
    assert [cached(answers("tea", **fields), metrics, run_async=False)[0].score for _ in range(2)] == [1, 1]
    assert (len(server.asked()), files_with(SECRET)) == (2, [])


def test_a_reply_that_holds_none_is_in_the_file_as_text(server, judge):
    """So the test above can fail."""
    server.fields = {"reason": f"It quotes {SECRET}."}
    cached(answers("tea"), [Asks(judge)])
    assert "cache.sqlite3" in files_with(SECRET)


@pytest.mark.skipif(RELEASE < (3, 9), reason="its own model classes take no loopback address")
@pytest.mark.parametrize("metric", [tone, lambda model: AnswerRelevancyMetric(model=model)], ids=["raw", "schema"])
def test_deepevals_own_model_keeps_its_price_and_is_replayed_at_no_cost(server, metric):
    def run(api_key):
        model_class = vars(models).get("OpenAIModel") or models.GPTModel
        judge = model_class(model="gpt-4o-mini", api_key=api_key, base_url=f"{server.url}/v1")
        return cached(answers("tea"), [metric(judge)])[0]

    server.answer = lambda request: plausible(request) if request.schema else {"score": 8, "reason": "fine"}
    cold, sent = run(API_KEY), len(server.requests)
    warm = run("another-key")
    assert cold.error is None and cold.evaluation_cost == pytest.approx(sent * 21e-6)
    assert (warm.score, warm.evaluation_cost, len(server.requests)) == (cold.score, 0, sent)
    assert any(request.body.get("logprobs") for request in server.requests) == (metric is tone)


@pytest.mark.skipif(RELEASE < (3, 9), reason="these releases have no evals_iterator")
@BOTH_MODES
def test_spans_and_traces_are_replayed_and_the_apps_own_requests_are_not(server, judge, run_async):
    from deepeval.dataset import EvaluationDataset, Golden
    from deepeval.evaluate.configs import AsyncConfig, CacheConfig
    from deepeval.tracing import observe, update_current_span, update_current_trace

    def calls():
        @observe(metrics=[Asks(judge, "Span {}?")])
        def app(text):
            judge.generate("The app's own.")
            update_current_span(input=text, output=text)
            update_current_trace(input=text, output=text)

        options = {"async_config": AsyncConfig(run_async=run_async), "cache_config": CacheConfig(use_cache=True)}
        dataset = EvaluationDataset([Golden(input="tea")])
        for golden in dataset.evals_iterator(metrics=[Asks(judge, "Trace {}?")], **options):
            app(golden.input)
        return len(server.asked())

    assert [calls(), calls()] == [3, 1]


@pytest.mark.skipif(RELEASE < (4,), reason="no classifiers yet")
@BOTH_MODES
def test_a_classifier_is_priced_and_replayed(server, judge, run_async, saved):
    from deepeval.classifiers import Classifier, Label

    server.fields = {"label": "hot"}
    for _ in range(2):
        drink = Classifier(name="Drink", labels=[Label("hot"), Label("cold")], model=judge)
        [result] = evaluate(answers("tea"), None, classifiers=[drink], use_cache=True, run_async=run_async)
    assert (result.classifications[0].label, len(server.requests)) == ("hot", 1)
    assert [run["evaluationCost"] for run in saved()] == [CALL_COST, 0]


@off_and_on("one_rubric", stock=4, ours=1)
def test_the_cases_of_a_batch_share_one_rubric(server, judge, layer, expected):
    with layer():
        found = results(answers(*"abcd"), [tone(judge)])
    rubrics = {str(data.extra["evidence"]["evaluation_steps"]) for data in found}
    assert len(rubrics) == server.asked().count("steps") == expected


def test_cases_share_a_rubric_in_a_test_that_mocks_sleep(server, judge):
    with mock.patch("asyncio.sleep", mock.AsyncMock()):
        assert len(results(answers(*"abc"), [tone(judge)])) == 3
    assert server.asked().count("steps") == 1


def test_other_criteria_another_judge_and_another_batch_each_get_their_own_rubric(server, judge):
    metrics = [tone(judge), tone(judge, threshold=0.9), tone(judge, "Brief?"), tone(HandWritten(server))]
    evaluate(answers("a", "b"), metrics)
    evaluate(answers("a"), [tone(judge)])
    assert server.asked().count("steps") == 4


def test_a_rubric_that_could_not_be_written_costs_only_its_own_case(server, judge):
    sound = server.answer
    server.answer = lambda request: Reply(end="overloaded") if request is server.requests[0] else sound(request)
    found = results(answers(*"abcd"), [tone(judge)], ignore_errors=True)
    rubrics = [str(data.extra["evidence"]["evaluation_steps"]) for data in found if not data.error]
    assert (len(rubrics), len(set(rubrics))) == (3, 1)


SUITE = """
    import os, pytest
    import deepeval_ext
    from deepeval import assert_test
    from harness import answers, evaluate
    from asking import HandWritten, tone

    judge = HandWritten(os.environ["URL"])

    @pytest.mark.parametrize("output", "abcdee")
    def test_asserted(output):
        assert_test(answers(output)[0], [tone(judge)])

    def test_evaluated():
        evaluate(answers("f"), [tone(judge)])

    def test_measured():
        tone(judge).measure(answers("g")[0])
"""


@pytest.mark.ci_only
def test_workers_share_their_replies_and_the_next_run_asks_nothing(sandbox, server):
    sandbox.write("test_app.py", SUITE)
    output = sandbox.run("pytest", "--eval-cache", "-n", "2", URL=server.url)
    assert sorted(server.asked()) == ["score"] * 8 + ["steps"]
    assert "Judge calls: 9 sent ($0.0005)" in output and not list(sandbox.path.glob(".deepeval-ext/journals/*"))
    [run] = sandbox.runs()
    assert run["evaluationCost"] == pytest.approx(9 * CALL_COST) and run["costOutsideCases"] >= CALL_COST
    assert "0 sent ($0), 16 replayed ($0.0009" in sandbox.run("pytest", "--eval-cache", URL=server.url)
    sandbox.run("pytest", "-k", "asserted", "--count", "2", URL=server.url, ENABLE_DEEPEVAL_CACHE="YES")
    assert server.asked() == ["score"] * 6  # each second repeat
