"""How long a suite with a judge takes, beside the least time that its calls allow. The judge takes one second.

With words as arguments, only the rows that hold one of them are run.
"""

import math
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from judge_server import judge_server, seconds_of, start

LATENCY = 1
CALLS_IN_A_ROW = {"rag": 3, "traces": 3, "conversations": 2}


class Row(NamedTuple):
    name: str
    judge: str
    runner: str = "evaluate"
    shape: str = "rag"
    cases: int = 40
    at_once: int = 20
    sides: tuple[str, ...] = ("stock", "layer")


ROWS = [
    Row("pytest, DeepEval's `OpenAIModel`", "openai", runner="pytest"),
    Row("`evaluate()`, `OpenAIModel`", "openai"),
    Row("`evaluate()`, `GeminiModel`", "gemini"),
    Row("`evaluate()`, `LangChainModel` on Gemini", "langchain"),
    Row("pydantic-evals, making the same calls", "openai", runner="pydantic-evals", sides=("stock",)),
    Row("A hand-written judge", "hand-written"),
    Row("Conversations of six turns", "openai", shape="conversations"),
    Row("Traces of two steps", "openai", shape="traces"),
    Row("1,000 cases, `OpenAIModel`", "openai", cases=1000, sides=("layer",)),
    Row("1,000 cases, 200 at once, `OpenAIModel`", "openai", cases=1000, at_once=200, sides=("layer",)),
    Row("1,000 cases, 200 at once, `GeminiModel`", "gemini", cases=1000, at_once=200, sides=("layer",)),
    Row("1,000 cases, 200 at once, `LangChainModel`", "langchain", cases=1000, at_once=200, sides=("layer",)),
]
COMMANDS = {
    "pytest": "pytest -q -W ignore test_suite.py",
    "evaluate": "python test_suite.py",
    "pydantic-evals": "python other_harness.py",
}


def measure(row, side):
    """The seconds, and the judge's calls."""
    with tempfile.TemporaryDirectory() as folder, judge_server(LATENCY) as server:
        shutil.copy(Path(__file__).with_name("judged_suite.py"), Path(folder, "test_suite.py"))
        shutil.copy(Path(__file__).with_name("other_harness.py"), folder)
        # pytest's clock starts after this file, so that on neither side does it count starting DeepEval.
        Path(folder, "conftest.py").write_text("import deepeval_ext\n" * (side == "layer") + "import deepeval\n")
        settings = {"SIDE": side, "JUDGE": row.judge, "SHAPE": row.shape, "JUDGE_URL": server.url}
        sizes = {"CASES": str(row.cases), "AT_ONCE": str(row.at_once)}
        with start(COMMANDS[row.runner], folder, **settings, **sizes) as process:
            output = process.communicate("cold\n")[0]
        return seconds_of(output.splitlines(keepends=True), row.cases), len(server.requests)


print("| Suite | Least, s | Stock, s | Layer, s | Layer ÷ least | Calls |\n|---|---|---|---|---|---|")
for row in ROWS:
    if not sys.argv[1:] or any(word in row.name for word in sys.argv[1:]):
        least = math.ceil(row.cases / row.at_once) * CALLS_IN_A_ROW[row.shape] * LATENCY
        found = {side: measure(row, side) for side in row.sides}
        stock, layer = (f"{found[side][0]:.1f}" if side in found else "" for side in ("stock", "layer"))
        ratio = f"{found['layer'][0] / least:.2f}" if layer else ""
        calls = " → ".join(f"{count:,}" for _, count in found.values())
        print(f"| {row.name} | {least} | {stock} | {layer} | {ratio} | {calls} |", flush=True)
