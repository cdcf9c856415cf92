"""Real clients against a server that answers 429, and the cap on requests in flight."""

import threading
import time
from itertools import pairwise

import httpx
import pytest
from asking import Asks, HandWritten
from deepeval.models import GeminiModel, OpenAIModel
from harness import answers, results
from providers import API_KEY, chat_model, matrix, plausible, too_many
from switches import off_and_on

from deepeval_ext import ContainsMetric, JudgeError, LangChainModel
from deepeval_ext.calls import quota
from deepeval_ext.calls.rate_limiter import _rate_limiters
from deepeval_ext.live.runs import lifecycle


def refuse(server, refusal, times):
    """Returns when each request came."""
    came_at = []

    def answer(request):
        came_at.append(time.monotonic())
        if len(came_at) <= times:
            raise refusal
        return plausible(request)

    server.answer = answer
    return came_at


@pytest.mark.parametrize("provider", matrix())
def test_a_429_is_waited_out_for_as_long_as_it_says_however_often(server, provider):
    came_at = refuse(server, too_many(0.05, in_header="ai" not in provider.split("_")), times=7)
    assert LangChainModel(chat_model(provider, server.url)).generate("Judge.") == "yes"
    assert min(later - earlier for earlier, later in pairwise(came_at)) >= 0.05


def test_a_429_holds_back_the_other_judges_on_that_quota(server):
    came_at = refuse(server, too_many(0.5, in_header=True), times=1)
    first, second = (LangChainModel(chat_model("openai", server.url)) for _ in range(2))
    earlier, waiting = set(_rate_limiters), threading.Thread(target=first.generate, args=["First."])
    waiting.start()
    while not any(pace.seconds_to_wait() > 0 for key, pace in list(_rate_limiters.items()) if key not in earlier):
        time.sleep(0.005)
    second.generate("Second.")
    waiting.join()
    assert min(came_at[1:]) - came_at[0] >= 0.5


def own_gemini(url):
    return GeminiModel("gemini-2.5-flash", api_key=API_KEY, use_vertexai=False, http_options={"base_url": url})


def own_openai(url):
    return OpenAIModel("gpt-4o-mini", api_key=API_KEY, base_url=f"{url}/v1")


@pytest.mark.parametrize("judge", [HandWritten, own_gemini, own_openai])
def test_any_judge_waits_and_a_long_wait_is_told(server, judge, monkeypatch, capsys):
    monkeypatch.setattr(quota, "_SECONDS_WORTH_A_WARNING", 0)
    refuse(server, too_many(0.05), times=4)
    [result] = results(answers("a"), [ContainsMetric("x", model=judge(server.url))])
    assert (result.score, result.extra["judge"]["calls"], len(server.requests)) == (1, 1, 5)
    assert "s for the quota of g" in capsys.readouterr().err


@pytest.mark.ci_only
@pytest.mark.parametrize("run_async", [True, False], ids=["async", "sync"])
def test_a_wait_does_not_use_up_an_attempt_of_deepevals_own_model(server, monkeypatch, run_async):
    metric = ContainsMetric("x", model=own_openai(server.url))
    results(answers("a"), [metric], run_async=run_async)  # so that nothing is left to load
    monkeypatch.setenv("DEEPEVAL_PER_ATTEMPT_TIMEOUT_SECONDS_OVERRIDE", "1")
    monkeypatch.setenv("DEEPEVAL_RETRY_MAX_ATTEMPTS", "1")
    refuse(server, too_many(2), times=1)
    assert results(answers("a"), [metric], run_async=run_async)[0].score == 1


def test_a_429_that_names_no_wait_holds_back_only_its_own_request(server, monkeypatch):
    monkeypatch.setattr(quota, "_FIRST_BACKOFF", 2)
    refuse(server, too_many(), times=1)
    results(answers(*"abcdef"), [ContainsMetric("x", model=HandWritten(server))], max_concurrent=2)
    assert [request.prompt for request in server.requests].index(server.requests[0].prompt, 1) == 6


def test_one_request_that_is_told_to_wait_a_day_does_not_stop_the_judge_but_two_do(server):
    def answer(request):
        if "large" in request.prompt:
            raise too_many(86400, in_header=True)
        return "yes"

    server.answer = answer
    metric = Asks(LangChainModel(chat_model("azure", server.url, max_retries=0)))
    found = results(answers("large", "a", "large 2", "large 3", "b"), [metric], run_async=False, ignore_errors=True)
    assert [data.error and "is used up" in data.error for data in found] == [False, None, False, True, True]


def test_a_hand_written_judge_gets_the_providers_own_error_and_can_fall_back(server):
    class FallsBack(HandWritten):
        def generate(self, prompt, schema=None):
            try:
                return super().generate(prompt)
            except httpx.HTTPStatusError as error:
                return error.response.json()["error"]["code"]

    refuse(server, too_many(code="insufficient_quota"), times=100)
    assert [data.reason for data in results(answers(*"ab"), [Asks(FallsBack(server))])] == ["insufficient_quota"] * 2


def test_the_chat_models_other_users_keep_their_own_retries(server):
    client = chat_model("openai", server.url)
    LangChainModel(client).generate("Judge.")
    refuse(server, too_many(0.01, in_header=True), times=1)
    assert client.invoke("Mine.").content == "yes"


@pytest.mark.parametrize("run_async", [True, pytest.param(False, marks=pytest.mark.ci_only)], ids=["async", "sync"])
@off_and_on("quota_waits", stock=None, ours=1)
@pytest.mark.ci_only
def test_waiting_for_a_quota_uses_up_no_timeout(server, monkeypatch, run_async, layer, expected):
    metric = ContainsMetric("a cat", model=LangChainModel(chat_model("google_ai", server.url, max_retries=1)))
    results(answers("a cat"), [metric])  # so that nothing is left to load
    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "2")
    came_at = refuse(server, too_many(3), times=1)
    with layer():
        [result] = results(answers("a cat"), [metric], run_async=run_async, ignore_errors=True)
    assert (result.score, len(came_at)) == (expected, 2 if expected else 1)


def test_timeouts_that_the_user_turned_off_stay_off(server, monkeypatch):
    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.05")
    monkeypatch.setenv("DEEPEVAL_DISABLE_TIMEOUTS", "1")
    server.answer = lambda request: (time.sleep(0.2), plausible(request))[1]
    metric = ContainsMetric("a cat", model=LangChainModel(chat_model("openai", server.url)))
    assert [result.score for result in results(answers("a cat"), [metric])] == [1]


def test_a_judge_that_hangs_still_times_out_with_the_calls_behind_it(server, monkeypatch):
    monkeypatch.setenv("DEEPEVAL_PER_TASK_TIMEOUT_SECONDS_OVERRIDE", "0.5")
    released = threading.Event()
    server.answer = lambda request: (released.wait(30), plausible(request))[1]
    metric = ContainsMetric("a cat", model=LangChainModel(chat_model("openai", server.url), max_concurrency=1))
    found = results(answers(*"abc"), [metric], ignore_errors=True)
    released.set()
    assert all(result.error for result in found) and len(server.requests) <= 1


@pytest.mark.parametrize(
    ("provider", "refusal"),
    [
        ("google_ai", too_many(20, quota="GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        ("openai", too_many(code="insufficient_quota")),
    ],
    ids=["daily", "no credit"],
)
def test_a_quota_that_will_not_come_back_stops_the_run(server, provider, refusal):
    came_at = refuse(server, refusal, times=100)
    metric = ContainsMetric("a cat", model=LangChainModel(chat_model(provider, server.url), max_concurrency=1))
    found = results(answers(*"abc"), [metric], ignore_errors=True)
    assert all("is used up" in result.error for result in found) and len(came_at) == 1
    with pytest.raises(JudgeError, match="is used up"):
        results(answers("a"), [metric])
    assert len(came_at) == 2  # another run tries again


def test_outside_a_run_the_next_call_tries_again(server, monkeypatch):
    monkeypatch.setattr(lifecycle, "_unfinished", set())  # which other tests' `assert_test`s have left one in
    refuse(server, too_many(code="insufficient_quota"), times=1)
    judge = LangChainModel(chat_model("openai", server.url))
    with pytest.raises(JudgeError, match="is used up"):
        judge.generate("Before the account is topped up.")
    assert judge.generate("After.") == "yes"


@pytest.mark.ci_only
def test_a_quota_that_will_not_come_back_stops_pytest(server, sandbox):
    refuse(server, too_many(code="insufficient_quota"), times=100)
    sandbox.write(
        "test_app.py",
        f"""
        import pytest
        from deepeval_ext import LangChainModel
        from providers import API_KEY, chat_model

        @pytest.mark.parametrize("n", range(5))
        def test_asks(n):
            LangChainModel(chat_model("openai", "{server.url}")).generate("Judge.")
        """,
    )
    output = sandbox.run("pytest", status=1)
    assert "1 failed" in output and "quota is used up" in output and len(server.requests) == 1


def test_max_concurrency_caps_the_requests_in_flight(server):
    in_flight, seen, pair = [], [], threading.Barrier(2)

    def answer(request):
        in_flight.append(request)
        pair.wait(20)
        time.sleep(0.02)
        seen.append(len(in_flight))
        in_flight.pop()
        return plausible(request)

    server.answer = answer
    judge = LangChainModel(chat_model("openai", server.url), max_concurrency=2)
    results(answers(*"abcd"), [ContainsMetric(word, model=judge) for word in "xy"])
    assert (len(seen), max(seen)) == (8, 2)


@pytest.mark.parametrize("value", [0, 1.5, True])
def test_max_concurrency_must_be_a_count(server, value):
    with pytest.raises(ValueError, match="max_concurrency must be 1 or more"):
        LangChainModel(chat_model("openai", server.url), max_concurrency=value)
