"""`DEEPEVAL_EXT_MAX_COST`, through real runs and every kind of judge."""

import time

import pytest
from asking import CALL_COST, Asks, HandWritten, tone
from deepeval.metrics import ToxicityMetric
from deepeval.models import GeminiModel, LocalModel, OpenAIModel
from harness import answers, evaluate, results, scores
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.messages import AIMessage
from providers import API_KEY, Reply, chat_model, plausible

from deepeval_ext import ContainsMetric, JudgeError, LangChainModel
from deepeval_ext.calls.ledger import Ledger
from deepeval_ext.notices import take_warnings


@pytest.fixture
def budget(monkeypatch):
    return lambda dollars: monkeypatch.setenv("DEEPEVAL_EXT_MAX_COST", str(dollars))


def slowly(answer):
    return lambda request: (time.sleep(0.05), answer(request))[1]


JUDGES = {
    "LangChainModel": lambda server: LangChainModel(chat_model("google_ai", server.url)),
    "hand-written": HandWritten,
    "DeepEval's own": lambda server: GeminiModel(
        "gemini-2.5-flash", api_key=API_KEY, use_vertexai=False, http_options={"base_url": server.url}
    ),
}


@pytest.mark.parametrize("kind", JUDGES)
def test_requests_in_flight_do_not_carry_a_run_past_its_budget(server, budget, kind):
    budget(8.5 * CALL_COST)
    server.answer = slowly(plausible)
    metric = ContainsMetric("x", model=JUDGES[kind](server))
    errors = [data.error for data in results(answers(*map(str, range(16))), [metric], ignore_errors=True) if data.error]
    assert (len(server.requests), len(errors)) == (9, 7)
    assert all("that DEEPEVAL_EXT_MAX_COST allows" in error for error in errors)


def test_a_budget_with_room_lets_requests_overlap(server, budget):
    budget(1)
    in_flight, seen = [], []

    def answer(request):
        in_flight.append(request)
        time.sleep(0.2)
        seen.append(len(in_flight))
        in_flight.pop()
        return plausible(request)

    server.answer = answer
    evaluate(answers(*"abcdef"), [ContainsMetric("x", model=HandWritten(server))])
    assert seen[0] == 1 < max(seen)


def test_a_reply_that_was_cut_off_counts(server, budget):
    budget(2.5 * 21e-6)
    server.reply_with(Reply("{", end="cut off"))
    judge = OpenAIModel("gpt-4o-mini", api_key=API_KEY, base_url=f"{server.url}/v1")
    results(answers(*"abcdef"), [ToxicityMetric(model=judge)], run_async=False, ignore_errors=True)
    assert len(server.requests) == 3


def test_what_was_measured_is_saved_when_the_budget_raises(server, budget, saved):
    budget(1e-9)
    server.answer = slowly(plausible)
    with pytest.raises(JudgeError, match="DEEPEVAL_EXT_MAX_COST"):
        evaluate(answers(*"abc"), [ContainsMetric("x", model=HandWritten(server))])
    assert [case["status"] for case in saved()[0]["testCases"]].count("passed") == len(server.requests) == 1


def test_a_judge_that_swallows_errors_cannot_turn_a_spent_budget_into_a_score(server, budget):
    class Forgiving(HandWritten):
        def generate(self, prompt, schema=None):
            try:
                return super().generate(prompt, schema)
            except Exception:
                return "fine"

    budget(0)
    [result] = results(answers("a"), [Asks(Forgiving(server))], ignore_errors=True)
    assert "DEEPEVAL_EXT_MAX_COST" in result.error


def test_replayed_replies_are_still_served(server, budget):
    scores(answers("a"), [tone(HandWritten(server))], use_cache=True)
    budget(0)
    assert scores(answers("a"), [tone(HandWritten(server))], use_cache=True) == [0.8]


@pytest.mark.parametrize(
    ("judge", "sent"),
    [
        (lambda url: LangChainModel(chat_model("openai", url, metadata=None)), 0),
        (lambda url: LocalModel("mine", base_url=f"{url}/v1", api_key=API_KEY), 0),
        (lambda url: LangChainModel(chat_model("openai", url, model="in-house-7b")), 1),
    ],
    ids=["unknown server", "LocalModel", "unknown model"],
)
def test_a_model_with_no_price_is_refused(server, budget, judge, sent):
    budget(2)
    found = results(answers(*"abc"), [Asks(judge(server.url))], ignore_errors=True)
    assert ["has no known price" in data.error for data in found if data.error] == [True] * (3 - sent)
    assert len(server.requests) == sent


def test_a_gateway_with_ollamas_path_is_refused_once_its_reply_has_no_price(server, budget, monkeypatch):
    monkeypatch.setattr("deepeval_ext.calls.pricing._plain_counts", lambda reply: None)
    budget(2)
    metric = Asks(LangChainModel(chat_model("ollama", server.url)))
    found = results(answers(*"abc"), [metric], ignore_errors=True, run_async=False)
    assert ["has no known price" in data.error for data in found if data.error] == [True] * 2


def test_ollama_is_free_and_an_azure_deployment_has_the_price_of_the_model_in_its_reply(server, budget):
    budget(2)
    judges = [LangChainModel(chat_model(provider, server.url)) for provider in ("ollama", "azure")]
    assert [data.evaluation_cost for data in results(answers("a"), list(map(Asks, judges)))] == [0, 21e-6]


def test_a_model_whose_requests_cannot_be_seen_is_held_to_it_too_and_named(budget, capsys, monkeypatch):
    monkeypatch.setattr("deepeval_ext.notices._warnings", {})  # an earlier test may have had the one warning
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}

    class OverGrpc(FakeMessagesListChatModel):
        model: str = "gemini-2.5-flash"

    judge = OverGrpc(responses=[AIMessage("yes", usage_metadata=usage)], metadata={"ls_provider": "google"})
    budget(2.5 * CALL_COST)
    found = results(answers(*"abcdef"), [Asks(LangChainModel(judge))], ignore_errors=True)
    assert [data.evaluation_cost for data in found if not data.error] == [CALL_COST] * 3
    assert capsys.readouterr().out.count("cannot see the requests of gemini-2.5-flash") == 1


@pytest.mark.parametrize("value", ["$2", "-1", "nan"])
def test_a_budget_that_is_no_amount_is_an_error(server, budget, value):
    budget(value)
    with pytest.raises(JudgeError, match="must be a number of US dollars"):
        evaluate(answers("a"), [Asks(HandWritten(server))])


@pytest.mark.ci_only
def test_workers_share_a_budget(sandbox, server):
    suite = """
        import os, pytest, deepeval_ext
        from asking import Asks, HandWritten
        from harness import answers

        @pytest.mark.parametrize("output", "abcdefgh")
        def test_asks(output):
            Asks(HandWritten(os.environ["URL"])).measure(answers(output)[0])
    """
    sandbox.write("test_app.py", suite)
    server.answer = slowly(plausible)
    output = sandbox.run("pytest", "-n", "2", status=1, URL=server.url, DEEPEVAL_EXT_MAX_COST=str(2.5 * CALL_COST))
    assert len(server.requests) == 3 and "DEEPEVAL_EXT_MAX_COST" in output


def test_a_worker_that_cannot_open_the_shared_ledger_keeps_its_own(tmp_path):
    ledger = Ledger(tmp_path / "no such folder" / "ledger")
    assert [ledger.add("cost", 0.25) for _ in range(2)] == [0.25, 0.5]
    assert any("Each worker has its own budget" in text for text in take_warnings())
