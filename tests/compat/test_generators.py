"""The Synthesizer and the conversation simulator."""

import json
import shutil
from pathlib import Path
from unittest import mock

import pytest
from asking import HandWritten, Server
from deepeval.dataset import Golden
from harness import RELEASE
from judges import Scripted
from providers import API_KEY, plausible
from switches import observed_without, outcome, states

with mock.patch("shutil.rmtree", shutil.rmtree):  # which DeepEval 2.9.7 replaces with one that sleeps
    from deepeval.synthesizer import Synthesizer
    from deepeval.synthesizer.config import FiltrationConfig, StylingConfig

HERE = str(Path(__file__).parent)
CONTEXTS = [["図書館は9時に開く。"]]
STYLE = StylingConfig(scenario="図書館", task="案内", input_format="質問")
since_3 = pytest.mark.skipif(RELEASE < (3,), reason="the simulator is another class")


class InText(Scripted):
    def generate(self, prompt, schema=None):
        reply = super().generate(prompt, schema)
        return reply if isinstance(reply, str) else reply.model_dump_json()


class WithCost(InText):
    def generate(self, prompt, schema=None):
        return super().generate(prompt, schema), 0.01


class Typed(InText):
    def generate(self, prompt, schema=None):
        return schema.model_validate_json(super().generate(prompt, schema))


class Wordy(InText):
    """It answers a prompt that asks for plain text in plain text."""

    def generate(self, prompt, schema=None):
        return "9時です" if "response" in schema.model_fields else super().generate(prompt, schema)


def synthesizer_with(judge, **settings):
    """Given no critic, DeepEval 2.0.9 would build OpenAI's client."""
    return Synthesizer(model=judge, filtration_config=FiltrationConfig(critic_model=judge), **settings)


def synthesized(judge, **settings):
    goldens = synthesizer_with(judge, **settings).generate_goldens_from_contexts(CONTEXTS, max_goldens_per_context=2)
    return list({golden.expected_output for golden in goldens})


def kept(method, *args):
    synthesizer = synthesizer_with(Typed(), styling_config=STYLE)
    returned = getattr(synthesizer, method)(*args)
    return len(synthesizer.synthetic_goldens) / len(returned)


def simulated(judge, callback=None, **settings):
    from deepeval.dataset import ConversationalGolden
    from deepeval.simulator import ConversationSimulator
    from deepeval.test_case import Turn

    async def app(input):
        return Turn(role="assistant", content=callback(input) if callback else "はい")

    simulator = ConversationSimulator(model_callback=app, simulator_model=judge, **settings)
    [case] = simulator.simulate([ConversationalGolden(scenario="延長", expected_outcome="延長できる")], 1)
    return [turn.content for turn in case.turns]


def with_no_price():
    from deepeval.models import GPTModel

    def answer(request):
        wanted = {"data": [{"input": "q"}], "score": 1, "feedback": "f"}
        return plausible(request) if request.schema else json.dumps(wanted)

    with Server() as server:
        server.answer = answer
        return len(synthesized(GPTModel("in-house", api_key=API_KEY, base_url=f"{server.url}/v1"), async_mode=False))


# Each has a probe, stock's outcome and ours.
SAYS, USER = {"response": "9時です"}, {"simulated_input": "延長したい", "is_complete": False}
FAULTS = {
    "JSON text": (lambda: synthesized(InText(**SAYS)), "AttributeError", ["9時です"]),
    "a reply and its cost": (lambda: synthesized(WithCost(**SAYS), async_mode=False), "AttributeError", ["9時です"]),
    "plain text": (lambda: synthesized(Wordy()), "AttributeError", ["9時です"]),
}
if RELEASE >= (3,):
    FAULTS |= {
        "goldens from scratch": (lambda: kept("generate_goldens_from_scratch", 2), 2, 1),
        "goldens from goldens": (lambda: kept("generate_goldens_from_goldens", [Golden(input="休館日は?")]), 2, 1),
        "a simulator's JSON text": (lambda: simulated(InText(**USER)), "AttributeError", ["延長したい", "はい"]),
        "a simulator's cost": (lambda: simulated(WithCost(**USER)), "AttributeError", ["延長したい", "はい"]),
        "a model with no price": (with_no_price, "TypeError" if RELEASE < (4, 3, 7) else 1, 1),
    }


@pytest.fixture(scope="module")
def on_stock(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("stock"))
        return observed_without(["generator_calls"], {name: row[0] for name, row in FAULTS.items()})


@pytest.mark.parametrize("name", FAULTS)
def test_fault_and_its_cure(name, on_stock):
    probe, stock, ours = FAULTS[name]
    assert (on_stock[name], outcome(probe)) == (stock, ours)
    assert states()["generator_calls"] == "applied"


def test_the_synthesizer_says_once_what_it_spent(capsys):
    with Server() as server:
        synthesized(judge := HandWritten(server))
    [line] = [line for line in capsys.readouterr().out.splitlines() if "Judge calls" in line]
    assert line == f"deepeval-ext: Judge calls: {len(judge.prompts)} sent (${len(judge.prompts) * 55e-6:.4f})"


@since_3
@pytest.mark.ci_only
def test_a_simulator_counts_its_own_calls_and_not_the_apps_and_neither_is_replayed(sandbox):
    sandbox.write(
        "test_app.py",
        f"""
        import deepeval_ext, sys
        sys.path.append({HERE!r})
        from asking import HandWritten, Server
        from test_generators import simulated

        def test_twice():
            with Server() as server:
                server.fields = {{"is_complete": False}}
                user, app = HandWritten(server), HandWritten(server)
                for _ in range(2):
                    simulated(user, app.generate)
            assert len(app.prompts) == 2 and len(server.requests) == len(user.prompts) + 2
            print("each asked", len(user.prompts) // 2, "times")
        """,
    )
    output = sandbox.run("pytest", "-s", "--eval-cache", "test_app.py")
    asked = output.partition("each asked ")[2].split()[0]
    assert output.count(f"Judge calls: {asked} sent") == 2


@since_3
@pytest.mark.ci_only
@pytest.mark.parametrize(("off", "expected"), [("generator_calls", "RuntimeError"), ("", "['延長したい', 'はい']")])
def test_a_sync_simulator_runs_inside_an_event_loop(sandbox, off, expected):
    """In a process of its own, since a loop that has been made to nest stays so."""
    output = sandbox.python(
        f"""
        import asyncio, deepeval_ext, sys
        sys.path.append({HERE!r})
        from test_generators import USER, Typed, outcome, simulated

        async def cell():
            print("gave", outcome(lambda: simulated(Typed(**USER), async_mode=False)))

        asyncio.run(cell())
        """,
        DEEPEVAL_EXT_DISABLE=off,
    )
    assert f"gave {expected}" in output
