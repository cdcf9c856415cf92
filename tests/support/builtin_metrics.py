"""The installed DeepEval's LLM metrics, found by introspection, each with arguments and a case that make it ask."""

import base64
import dataclasses
import functools
import importlib
import inspect
import io
import math
import pkgutil
import wave
from array import array

import deepeval.metrics
from deepeval import test_case as cases
from pydantic import BaseModel

Params = getattr(cases, "SingleTurnParams", None) or cases.LLMTestCaseParams
TurnParams = getattr(cases, "MultiTurnParams", None) or getattr(cases, "TurnParams", None)
INPUT = "How long do refunds take?"
PIXEL = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()


class Order(BaseModel):
    number: int


@functools.cache
def all_metrics():
    """By name: whatever can measure in `deepeval.metrics`, and in the packages of it that it does not export."""
    others = filter(importlib.util.find_spec, ["deepeval.metrics.community", "deepeval.metrics.agent_judge"])
    packages = [deepeval.metrics, *map(importlib.import_module, others)]
    exported = {name: value for package in packages for name, value in vars(package).items()}
    return {name: cls for name, cls in exported.items() if hasattr(cls, "a_measure") and not name.startswith("Base")}


def llm_metrics():
    return {name: cls for name, cls in all_metrics().items() if "model" in inspect.signature(cls.__init__).parameters}


def reply_models():
    """Every pydantic model in the metrics' schema modules."""
    names = [found.name for found in pkgutil.walk_packages(deepeval.metrics.__path__, "deepeval.metrics.")]
    for module in (importlib.import_module(name) for name in names if name.endswith(".schema")):
        for value in vars(module).values():
            if inspect.isclass(value) and issubclass(value, BaseModel) and value.__module__ == module.__name__:
                yield value


def build(name, model, **settings):
    cls = all_metrics()[name]
    arguments = {
        "advice_types": lambda: ["financial"],
        "available_tools": lambda: [_tool()],
        "criteria": lambda: "Is it polite?",
        "dag": lambda: _dag(conversational="Conversational" in name),
        "domain": lambda: "retail",
        "evaluation_params": lambda: _evaluation_params(name),
        "expected_schema": lambda: Order,
        "model": lambda: model,
        "name": lambda: "Politeness",
        "pattern": lambda: ".*",
        "prompt": lambda: "Is it polite?",
        "prompt_instructions": lambda: ["Be brief.", "Be kind."],
        "relevant_topics": lambda: ["refunds"],
        "role": lambda: "shop assistant",
    }
    taken = inspect.signature(cls.__init__).parameters
    return cls(**{key: make() for key, make in arguments.items() if key in taken} | settings)


def case_for(name):
    cls = all_metrics()[name]
    if name.startswith("Arena"):
        rivals = [cases.Contestant(name=rival, test_case=single_turn()) for rival in ("old", "new")]
        return cases.ArenaTestCase(contestants=rivals)
    if issubclass(cls, deepeval.metrics.BaseConversationalMetric) and not issubclass(cls, deepeval.metrics.BaseMetric):
        return conversation(mcp="MCP" in name)
    return single_turn(name)


def single_turn(name="", **fields):
    """A case with every field that this DeepEval has. A field given as None is left out."""
    output = "Refunds take 14 days. I think that is fair."
    values = {
        "input": f"{INPUT} {image()}" if name == "ImageEditingMetric" else INPUT,
        "actual_output": f"{output} {image()} As shown." if "Image" in name else output,
        "expected_output": "They take 14 days.",
        "context": ["Refunds take 14 days.", "Shipping is free."],
        "retrieval_context": ["Refunds take 14 days.", "Shipping is free."],
        "tools_called": [_tool(), _tool()],
        "expected_tools": [_tool()],
    }
    if "MCP" in name:
        values["mcp_servers"] = _servers()
    case = cases.LLMTestCase(**{key: value for key, value in (values | fields).items() if value is not None})
    if not dataclasses.is_dataclass(case) and name.startswith(("Plan", "Step", "AgentLoop")):
        case._trace_dict = {"name": "agent", "type": "agent", "input": "refund", "output": output, "children": []}
    return case


def conversation(mcp=False):
    asked = {"role": "user", "content": INPUT, "audio": audio() if hasattr(cases, "Audio") else None}
    answered = {"role": "assistant", "content": "14 days."}
    used = answered | {"tools_called": [_tool()], "retrieval_context": ["Refunds take 14 days."]}
    used["provider_transcript"] = INPUT
    turns = [cases.Turn(**turn) for turn in (asked, used, answered, asked, used, answered)]
    return cases.ConversationalTestCase(
        turns=turns,
        chatbot_role="shop assistant",
        expected_outcome="The customer learns that it takes 14 days.",
        mcp_servers=_servers() if mcp else None,
    )


@functools.cache  # DeepEval 3 forgets an image that nothing refers to
def image():
    return cases.MLLMImage(dataBase64=PIXEL, mimeType="image/png")


@functools.cache
def audio():
    """A second of a tone so loud that it clips, which gives AudioGlitch something to explain."""
    samples = array("h", (max(-32767, min(32767, int(99000 * math.sin(n / 9)))) for n in range(16000)))
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, 16000, 0, "NONE", ""))
        writer.writeframes(samples.tobytes())
    return cases.Audio.from_bytes(file.getvalue(), "audio/wav", sampleRate=16000, duration=1)


def _tool():
    return cases.ToolCall(name="look_up", input_parameters={"topic": "refund"}) if hasattr(cases, "ToolCall") else "x"


def _servers():
    return [cases.MCPServer(server_name="shop", available_tools=[{"name": "look_up"}])]


def _evaluation_params(name):
    return [TurnParams.CONTENT] if "Conversational" in name else [Params.INPUT, Params.ACTUAL_OUTPUT]


def _dag(conversational):
    """A task, a judgement with a single option and a binary one: each has a kind of schema of its own."""
    nodes = importlib.import_module(f"deepeval.metrics.{'conversational_' if conversational else ''}dag.nodes")
    task, choice, binary, verdict = (
        getattr(nodes, f"{'Conversational' if conversational else ''}{kind}Node")
        for kind in ("Task", "NonBinaryJudgement", "BinaryJudgement", "Verdict")
    )
    polite = binary(criteria="Polite?", children=[verdict(verdict=True, score=10), verdict(verdict=False, score=0)])
    topic = choice(criteria="Which topic?", children=[verdict(verdict="refunds", child=polite)])
    params = _evaluation_params("Conversational" if conversational else "")
    root = task(instructions="List the facts.", output_label="Facts", evaluation_params=params, children=[topic])
    return importlib.import_module("deepeval.metrics.dag").DeepAcyclicGraph(root_nodes=[root])
