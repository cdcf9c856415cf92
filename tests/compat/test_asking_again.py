"""A refused reply is asked for again, and one that stays wrong costs only its own result."""

import asyncio
import time

import pytest
from asking import CALL_COST, HandWritten, Server, tone
from builtin_metrics import build, single_turn
from deepeval.metrics import AnswerRelevancyMetric
from harness import RELEASE, Says, answers, evaluate, results
from judges import Scripted, verdicts
from providers import API_KEY, StandIn, plausible
from switches import off_and_on

from deepeval_ext import JudgeError

BOTH_MODES = pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
STATES_THE_FAULT = RELEASE >= (3, 9, 7)


def miscounting(times):
    """It gives the answer "odd" one verdict for two statements, so many times."""
    wrong = iter(range(times))

    def judge(prompt):
        return verdicts("yes") if "奇数" in prompt and next(wrong, None) is not None else verdicts("yes", "no")

    return Scripted(statements=lambda prompt: ["one", "奇数" if "奇数" in prompt else "two"], verdicts=judge)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@off_and_on("judge_checks", stock=[0.5, 1], ours=[0.5, 0.5])
def test_a_miscounted_reply_is_asked_for_again_with_the_fault_stated(layer, expected):
    judge = miscounting(2)
    with layer():
        found = results(answers("plain", "奇数"), [AnswerRelevancyMetric(model=judge)])
    assert [result.score for result in found] == expected
    corrections = [prompt.rpartition("\n")[2] for prompt in judge.prompts if "failed: you gave" in prompt]
    assert corrections == [
        f"Attempt {number} failed: you gave 1 verdict where 'statements' called for 2. Answer again."
        for number in (1, 2)
        if STATES_THE_FAULT and expected[1] < 1
    ]


@BOTH_MODES
def test_the_third_is_an_error_and_the_other_cases_and_metrics_are_judged(run_async, saved):
    metrics = [AnswerRelevancyMetric(model=miscounting(3)), Says()]
    found = evaluate(answers("plain", "奇数", "plain"), metrics, run_async=run_async)
    assert [case.success for case in found] == [True, False, True]
    assert [[result.score for result in case.metrics_data] for case in found] == [[0.5, 1], [None, 1], [0.5, 1]]
    assert "1 verdict where 'statements' called for 2, in the last of 3 attempts" in found[1].metrics_data[0].error
    [run] = saved()
    assert run["run"]["status"] == "complete"
    assert [case["status"] for case in run["testCases"]] == ["passed", "errored", "passed"]


@pytest.mark.ci_only
def test_an_assertion_still_raises(sandbox):
    output = sandbox.python(
        """
        import deepeval_ext
        from deepeval import assert_test
        from asking import tone
        from harness import answers
        from judges import Scripted
        for run_async in (True, False):
            try:
                assert_test(answers("tea")[0], [tone(Scripted(score=85))], run_async=run_async)
            except deepeval_ext.JudgeError as error:
                print("raised:", error)
        """
    )
    assert output.count("raised: Tone") == 2


def test_two_kinds_of_fault_in_one_question_share_its_three_attempts():
    replies = iter([verdicts("yes", "いいえ"), verdicts("yes")] * 5)
    judge = Scripted(verdicts=lambda _: next(replies))
    with pytest.raises(JudgeError if RELEASE >= (4,) else (JudgeError, ValueError)):
        build("HallucinationMetric", judge).measure(single_turn(), _show_indicator=False)
    assert len(judge.prompts) <= 3


def test_every_attempt_is_paid_for_once_and_replays_to_the_same_result(server):
    given = iter([85, 7])
    server.answer = lambda request: plausible(request, **({"score": next(given)} if "score" in request.fields else {}))
    [cold], [warm] = (results(answers("tea"), [tone(HandWritten(server))], use_cache=True) for _ in range(2))
    assert (cold.score, cold.evaluation_cost) == (0.7, pytest.approx(3 * CALL_COST))
    assert (warm.score, warm.extra["cached"], len(server.requests)) == (0.7, True, 3)


def test_no_refused_reply_is_kept_though_another_request_was_still_on_its_way(server):
    class SlowOnShipping(HandWritten):
        async def a_generate(self, prompt, schema):
            return await asyncio.to_thread(self.generate, prompt, schema)

    def answer(request):
        if "Shipping is free" in request.prompt:
            time.sleep(0.5)
        return plausible(request, **server.fields)

    server.answer, found = answer, []
    for server.fields in ({"verdicts": []}, {}):
        metric = build("ContextualRelevancyMetric", SlowOnShipping(server))
        found += results([single_turn()], [metric], use_cache=True)
    assert [result.score for result in found] == [None, 1]


@pytest.mark.skipif(RELEASE < (4,), reason="GEval asks for log-probabilities by itself")
def test_the_fault_reaches_a_judge_that_is_asked_for_log_probabilities():
    from deepeval.models import OpenAIModel

    with StandIn() as server:
        server.reply_with({"score": 85, "reason": "r"}, {"score": 7, "reason": "r"})
        judge = OpenAIModel("gpt-4o-mini", api_key=API_KEY, base_url=f"{server.url}/v1")
        assert build("GEval", judge, evaluation_steps=["Polite?"]).measure(single_turn(), _show_indicator=False) == 0.7
    assert [(each.body["logprobs"], each.prompt.count("you gave the score 85")) for each in server.requests] == [
        (True, 0),
        (True, 1),
    ]
