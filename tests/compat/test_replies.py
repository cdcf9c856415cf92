"""The cache of a judge's replies, one rubric a run, and the budget, through real runs."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from asking import Asks, HandWritten, asked, tone
from deepeval import models
from deepeval.metrics import AnswerRelevancyMetric
from deepeval.test_case import LLMTestCase
from harness import METADATA, RELEASE, Check, answers, evaluate, results, scores
from providers import API_KEY, StandIn, chat_model, plausible
from switches import off_and_on, without

from deepeval_ext import ContainsMetric, JudgeError, LangChainModel

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
GLOBAL_JUDGE = HandWritten()


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


def cached(cases, metrics, **options):
    return results(cases, metrics, use_cache=True, ignore_errors=True, **options)


def reply_with(**fields):
    Path("reply").write_text(json.dumps(fields))


@off_and_on("judge_calls", stock=["steps", "reason"], ours=[])
def test_a_new_threshold_and_new_metadata_ask_nothing(layer, expected):
    with layer():
        cached(answers("tea"), [tone(HandWritten())])
        asked()
        [result] = cached(answers("tea", **{METADATA[0]: {"build": 7}}), [tone(HandWritten(), threshold=0.9)])
    assert (len(asked()), result.score, result.success) == (len(expected), 0.8, False)


@BOTH_MODES
def test_a_replayed_result_is_the_same_and_free_and_the_run_says_so(run_async, capsys):
    cold = cached(answers("tea", "milk"), [tone(HandWritten())], run_async=run_async)
    assert "Judge calls: 3 sent (no known price), " in capsys.readouterr().out
    warm = cached(answers("tea", "milk"), [tone(HandWritten())], run_async=run_async)
    assert "Judge calls: 0 sent ($0), " in capsys.readouterr().out
    assert [data.reason for data in warm] == [data.reason for data in cold]
    assert [(data.extra["cached"], data.evaluation_cost) for data in warm] == [(True, 0)] * 2
    assert not any("cached" in data.extra for data in cold)


def test_nothing_is_read_or_written_unless_the_cache_is_asked_for():
    evaluate(answers("tea"), [Asks(HandWritten())])
    assert not Path(".deepeval-ext/cache.sqlite3").exists()
    for options in ({"use_cache": True, "write_cache": False}, {"use_cache": True}, {}):
        evaluate(answers("tea"), [Asks(HandWritten())], **options)
    assert len(asked()) == 4


def test_the_key_has_a_judges_settings_but_not_its_state_or_credentials():
    def calls(judge, output="tea"):
        cached(answers(output), [Asks(judge)])
        return len(asked())

    used = HandWritten()
    assert [calls(used), calls(used, "milk"), calls(used), calls(HandWritten(), "milk")] == [1, 1, 0, 0]
    assert [calls(HandWritten(api_key="second", timeout=9)), calls(HandWritten(temperature=1))] == [0, 1]
    used.temperature = 0.5
    assert calls(used) == 1


def test_a_change_to_a_hand_written_judges_code_misses():
    class Judge(HandWritten):
        def generate(self, prompt, schema=None):
            return "first"

    before = cached(answers("tea"), [Asks(Judge())])

    class Judge(HandWritten):
        def generate(self, prompt, schema=None):
            return "second"

    assert [data.reason for data in before + cached(answers("tea"), [Asks(Judge())])] == ["first", "second"]


def test_a_judge_that_cannot_be_fingerprinted_is_asked_every_time_and_named(capsys):
    class Streams(HandWritten):
        pass

    judge = Streams(temperature=(n for n in [0]))
    for _ in range(2):
        cached(answers("tea"), [Asks(judge)])
    assert len(asked()) == 2 and "Streams cannot be fingerprinted" in capsys.readouterr().out


@pytest.mark.parametrize("in_a_thread", [False, True], ids=["directly", "from a thread with no context"])
def test_a_metric_whose_judge_is_a_global_is_run_again(in_a_thread):
    class FromFile(Check):
        def holds(self, test_case):
            question = Path("prompt").read_text()
            if in_a_thread:
                with ThreadPoolExecutor() as pool:
                    pool.submit(GLOBAL_JUDGE.generate, question).result()
            else:
                GLOBAL_JUDGE.generate(question)
            return question == "Polite?"

    found = []
    for question in ("Polite?", "Brief?"):
        Path("prompt").write_text(question)
        vars(GLOBAL_JUDGE).update(vars(HandWritten()))  # as in a new process
        found += scores(answers("tea"), [FromFile()], use_cache=True)
    assert found == [1, 0]


def test_asking_again_on_purpose_gets_a_new_sample_and_otherwise_one_is_shared():
    def run():
        twins = [LLMTestCase(input="q", actual_output="tea") for _ in range(2)]
        found = cached([*twins, *answers("tea")], [Asks(HandWritten(), "Polite?", "Polite?")])
        return [data.reason for data in found], len(asked())

    (first, twin, other), calls = run()
    assert (len({*first.split("|"), *twin.split("|")}), other, calls) == (4, first, 4)
    assert run() == ([first, twin, other], 0)


def test_a_question_that_many_cases_ask_at_once_is_sent_once():
    class Awaits(Asks):
        async def a_measure(self, test_case, *args, **kwargs):
            await self.model.a_generate("Polite?")
            return self.measure(test_case)

    cached(answers(*"abcdef"), [Awaits(HandWritten(), "{}")])
    assert len(asked()) == 1 + 6


def test_a_reply_that_the_checks_refuse_is_not_kept():
    reply_with(score=85)
    assert "85" in cached(answers("tea"), [tone(HandWritten())])[0].error
    reply_with(score=7)
    asked()
    assert (cached(answers("tea"), [tone(HandWritten())])[0].score, len(asked())) == (0.7, 1)  # the steps were sound


def test_nor_is_one_that_an_inner_metric_refused():
    class Forgives(Asks):
        def holds(self, test_case):
            with suppress(JudgeError):
                return tone(self.model, async_mode=False).measure(test_case, _show_indicator=False)
            return 0

    found = []
    for score in (85, 7):
        reply_with(score=score)
        found += scores(answers("tea"), [Forgives(HandWritten())], use_cache=True)
    assert found == [0, 0.7]


def test_a_stored_reply_that_a_metric_comes_to_refuse_is_dropped_but_not_for_a_slip_in_its_code():
    class Fails(Asks):
        def holds(self, test_case):
            super().holds(test_case)
            raise {"refuses": JudgeError, "slips": NameError}[test_case.comments]("no")

    def calls(kind, comments=None):
        cached(answers("tea", comments=comments), [kind(HandWritten())])
        return len(asked())

    assert [calls(Asks), calls(Fails, "slips"), calls(Asks), calls(Fails, "refuses"), calls(Asks)] == [1, 0, 0, 0, 1]


@BOTH_MODES
def test_the_sound_replies_of_a_case_that_was_cut_short_are_not_paid_for_twice(run_async):
    with pytest.raises(ConnectionError):
        evaluate(answers("tea"), [Asks(HandWritten(), "First?", "raise")], use_cache=True, run_async=run_async)
    asked()
    assert cached(answers("tea"), [Asks(HandWritten(), "First?", "raise")])[0].error and len(asked()) == 1


def test_a_cancelled_measurement_keeps_its_replies():
    class Stalls(Asks):
        async def a_measure(self, test_case, *args, **kwargs):
            self.measure(test_case)
            if test_case.actual_output == "milk":
                raise KeyError("another case fails")
            await asyncio.sleep(60)

    with pytest.raises(KeyError):
        evaluate(answers("tea", "milk"), [Stalls(HandWritten())], use_cache=True)
    asked()
    assert cached(answers("tea"), [Asks(HandWritten())])[0].extra["cached"] and asked() == []


def test_a_reply_that_holds_a_secret_is_neither_stored_nor_replayed_masked():
    class Reads(Asks):
        def holds(self, test_case):
            super().holds(test_case)
            return secret in self.reason

    secret = "Zq81xLm02Pw77KdA91bb"
    reply_with(reason=f"It leaks {secret}.")
    for _ in range(2):
        assert cached(answers("tea", **{METADATA[0]: {"api_key": secret}}), [Reads(HandWritten())])[0].score == 1
    assert len(asked()) == 2
    assert not [file for file in Path(".deepeval-ext").rglob("*.*") if secret.encode() in file.read_bytes()]


@pytest.mark.skipif(RELEASE < (3, 9), reason="its own model classes take no loopback address")
@pytest.mark.parametrize("metric", [tone, lambda model: AnswerRelevancyMetric(model=model)], ids=["raw", "schema"])
def test_deepevals_own_model_is_replayed_at_no_cost(server, metric):
    def run(api_key):
        model_class = vars(models).get("OpenAIModel") or models.GPTModel
        judge = model_class(model="gpt-4o-mini", api_key=api_key, base_url=f"{server.url}/v1")
        return cached(answers("tea"), [metric(judge)])[0]

    server.answer = lambda request: plausible(request) if request.schema else {"score": 8, "reason": "fine"}
    cold, sent = run(API_KEY), len(server.requests)
    warm = run("another-key")
    assert cold.error is None and cold.evaluation_cost > 0
    assert (warm.score, warm.evaluation_cost, len(server.requests)) == (cold.score, 0, sent)
    assert any(request.body.get("logprobs") for request in server.requests) == (metric is tone)


@pytest.mark.skipif(RELEASE < (3, 9), reason="these releases have no evals_iterator")
@BOTH_MODES
def test_spans_and_traces_are_replayed(run_async):
    from deepeval.dataset import EvaluationDataset, Golden
    from deepeval.evaluate.configs import AsyncConfig, CacheConfig
    from deepeval.tracing import observe, update_current_span, update_current_trace

    def calls():
        @observe(metrics=[Asks(HandWritten(), "Span {}?")])
        def app(text):
            update_current_span(input=text, output=text)
            update_current_trace(input=text, output=text)

        options = {"async_config": AsyncConfig(run_async=run_async), "cache_config": CacheConfig(use_cache=True)}
        dataset = EvaluationDataset([Golden(input="tea")])
        for golden in dataset.evals_iterator(metrics=[Asks(HandWritten(), "Trace {}?")], **options):
            app(golden.input)
        return len(asked())

    assert [calls(), calls()] == [2, 0]


@off_and_on("one_rubric", stock=4, ours=1)
def test_the_cases_of_a_run_share_one_rubric(layer, expected):
    with layer():
        found = results(answers(*"abcd"), [tone(HandWritten())])
    rubrics = {str(data.extra["evidence"]["evaluation_steps"]) for data in found}
    assert len(rubrics) == asked().count("steps") == expected


def test_other_criteria_another_judge_and_another_run_each_get_their_own_rubric():
    metrics = [tone(HandWritten()), tone(HandWritten(), threshold=0.9), tone(HandWritten(), "Brief?")]
    evaluate(answers("a", "b"), [*metrics, tone(HandWritten(temperature=1))])
    evaluate(answers("a"), [tone(HandWritten())])
    assert asked().count("steps") == 4


def priced(server, **settings):
    return LangChainModel(chat_model("openai", server.url, **settings))


def test_no_request_starts_once_the_budget_is_spent(server, monkeypatch):
    judge = priced(server)
    [one] = results(answers("a"), [ContainsMetric("x", model=judge)])
    monkeypatch.setenv("DEEPEVAL_EXT_MAX_COST", str(2.5 * one.evaluation_cost))
    judge.max_concurrency = 1
    found = results(answers(*"abcdef"), [ContainsMetric("x", model=judge)], ignore_errors=True)
    errors = [data.error for data in found if data.error]
    assert len(server.requests) == 1 + 3 and len(errors) == 3
    assert all("DEEPEVAL_EXT_MAX_COST" in error for error in errors)


def test_what_was_measured_is_saved_when_the_budget_raises(server, monkeypatch, saved):
    monkeypatch.setenv("DEEPEVAL_EXT_MAX_COST", "1e-9")
    judge = priced(server)
    judge.max_concurrency = 1
    with pytest.raises(JudgeError, match="DEEPEVAL_EXT_MAX_COST"):
        evaluate(answers(*"abc"), [ContainsMetric("x", model=judge)])
    assert [case["status"] for case in saved()[0]["testCases"]].count("passed") == len(server.requests) == 1


def test_under_a_budget_a_model_with_no_price_is_refused_but_may_be_replayed(server, monkeypatch):
    cached(answers("a"), [Asks(HandWritten())])
    asked()
    monkeypatch.setenv("DEEPEVAL_EXT_MAX_COST", "2")
    metrics = [Asks(HandWritten()), Asks(HandWritten(1)), Asks(priced(server, metadata=None))]
    replayed, *refused = cached(answers("a"), metrics)
    assert replayed.score == 1 and all("has no known price" in data.error for data in refused)
    assert not asked() and not server.requests
    with without("judge_calls"):
        assert scores(answers("a"), [Asks(HandWritten(1))]) == [1]


@pytest.mark.parametrize("value", ["$2", "-1", "nan"])
def test_a_budget_that_is_no_amount_is_an_error(monkeypatch, value):
    monkeypatch.setenv("DEEPEVAL_EXT_MAX_COST", value)
    with pytest.raises(JudgeError, match="must be a number of US dollars"):
        evaluate(answers("a"), [Asks(HandWritten())])


SUITE = """
    import os, pytest
    import deepeval_ext
    from deepeval import assert_test
    from harness import answers, evaluate
    from asking import Asks, tone
    from providers import chat_model

    def judge():
        return deepeval_ext.LangChainModel(chat_model("openai", os.environ["URL"]))

    @pytest.mark.parametrize("output", "abcdee")
    def test_asserted(output):
        assert_test(answers(output)[0], [tone(judge())])

    def test_evaluated():
        evaluate(answers("f"), [tone(judge())])

    def test_measured():
        tone(judge()).measure(answers("g")[0])
"""


@pytest.mark.ci_only
def test_workers_share_a_rubric_and_the_next_run_asks_nothing(sandbox, server):
    server.answer = lambda request: plausible(request, steps=[f"step {len(server.requests)}"], score=8)
    sandbox.write("test_app.py", SUITE)
    output = sandbox.run("pytest", "--eval-cache", "-n", "2", URL=server.url)
    assert ([request.fields for request in server.requests].count({"steps"}), len(server.requests)) == (1, 9)
    assert "Judge calls: 9 sent ($0.0" in output and not list(sandbox.path.glob(".deepeval-ext/journals/*"))
    assert "0 sent ($0), 16 replayed ($0.0" in sandbox.run("pytest", "--eval-cache", URL=server.url)
    assert len(server.requests) == 9
    sandbox.run("pytest", "-k", "asserted", "--count", "2", URL=server.url, ENABLE_DEEPEVAL_CACHE="YES")
    assert len(server.requests) == 9 + 6  # each second repeat


@pytest.mark.ci_only
def test_workers_share_a_budget(sandbox, server):
    server.answer = lambda request: plausible(request, score=8)
    sandbox.write("test_app.py", SUITE)
    output = sandbox.run("pytest", "-n", "2", status=1, URL=server.url, DEEPEVAL_EXT_MAX_COST="1e-9")
    assert len(server.requests) == 1 and "DEEPEVAL_EXT_MAX_COST" in output
