"""A hand-written judge, and metrics that ask one."""

import asyncio
import json
from pathlib import Path

from deepeval import test_case
from deepeval.metrics import GEval
from deepeval.models import DeepEvalBaseLLM
from harness import Check

_PARAMS = getattr(test_case, "SingleTurnParams", None) or test_case.LLMTestCaseParams


def asked():
    """What the hand-written judges were asked since the last call. A file, so that it is no part of any judge."""
    log = Path("asked")
    lines = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return lines


class HandWritten(DeepEvalBaseLLM):
    """Words each reply anew, and keeps state as such classes do. A file `reply` overrides what it says."""

    def __init__(self, temperature=0, api_key="first", timeout=5):
        self.temperature, self.api_key, self.timeout = temperature, api_key, timeout
        self.prompts, self.count = [], 0

    def load_model(self):
        return self

    def get_model_name(self):
        return "hand-written"

    def generate(self, prompt, schema=None):
        self.prompts.append(prompt)
        self.count += 1
        with open("asked", "a") as log:
            print(kind := next(iter(schema.model_fields)) if schema else "text", file=log)
            wording = f"wording {log.tell()}"
        if prompt == "raise":
            raise ConnectionError("no route")
        fields = {"steps": [wording], "score": 8, "reason": wording}
        fields |= json.loads(Path("reply").read_text()) if Path("reply").exists() else {}
        return fields["reason"] if kind == "text" else schema.model_validate(fields)

    async def a_generate(self, prompt, schema=None):
        await asyncio.sleep(0.002)
        return self.generate(prompt, schema)


class Asks(Check):
    """Puts each of its questions to the judge, with the case's output in place of {}. Its reason is the replies."""

    def __init__(self, model, *questions):
        self.model, self.questions = model, questions or ("Is {} polite?",)

    def holds(self, test_case):
        self.reason = "|".join(str(self.model.generate(q.format(test_case.actual_output))) for q in self.questions)
        return True


def tone(model, criteria="Is it polite?", **settings):
    return GEval(name="Tone", criteria=criteria, evaluation_params=[_PARAMS.ACTUAL_OUTPUT], model=model, **settings)
