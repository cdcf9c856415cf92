"""A judge class of the kind that users write, for every pinned DeepEval."""

import asyncio
import json
from types import SimpleNamespace

from deepeval.models import DeepEvalBaseLLM
from providers import plausible


class Scripted(DeepEvalBaseLLM):
    """Gives plausible replies, with `values` for the fields so named. A value may be a function of the prompt.

    From DeepEval 3.9.7 on it replies in text, so that no schema stands between it and the metric.
    """

    def __init__(self, **values):
        self.values, self.prompts = values, []

    def generate(self, prompt, schema=None):
        self.prompts.append(prompt)
        if schema is None:
            return "why"
        text = self.answer(SimpleNamespace(prompt=prompt, schema=schema.model_json_schema()))
        return text if hasattr(self, "generate_with_schema") else schema.model_validate_json(text)

    def answer(self, request):
        wanted = json.dumps(request.schema)
        values = {name: value for name, value in self.values.items() if f'"{name}"' in wanted}
        return json.dumps(plausible(request, **{n: v(request.prompt) if callable(v) else v for n, v in values.items()}))

    async def a_generate(self, prompt, schema=None):
        await asyncio.sleep(0)
        return self.generate(prompt, schema)

    def load_model(self):
        return self

    def get_model_name(self):
        return "scripted"

    def supports_multimodal(self):
        return True


def verdicts(*words):
    return [{"verdict": word, "reason": "why", "statement": "what"} for word in words]
