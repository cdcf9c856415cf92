"""A judge as users write one, a server for it, and metrics that ask it."""

import json
import ssl

import httpx
from deepeval import test_case
from deepeval.metrics import GEval
from deepeval.models import DeepEvalBaseLLM
from harness import Check
from providers import StandIn, plausible

CALL_COST = 55e-6
_PARAMS = getattr(test_case, "SingleTurnParams", None) or test_case.LLMTestCaseParams
_TLS = ssl.create_default_context()  # slow to make, and each client would make its own


class Server(StandIn):
    """Words each reply anew. `fields` override what it says."""

    def __init__(self):
        super().__init__(self._answer)
        self.fields, self._counted = {}, 0

    def _answer(self, request):
        wording = f"wording {next(n for n, each in enumerate(self.requests) if each is request)}"
        fields = {"steps": [wording], "score": 8, "reason": wording} | self.fields
        return plausible(request, **fields) if request.schema else fields["reason"]

    def asked(self):
        """What each request since the last call asked for: "steps", "score" or "text"."""
        new, self._counted = self.requests[self._counted :], len(self.requests)
        return [min(request.fields & {"steps", "score"}, default="text") for request in new]


class HandWritten(DeepEvalBaseLLM):
    """Speaks to Gemini's API by itself, and keeps state as such classes do."""

    def __init__(self, server, temperature=0, api_key="first"):
        self.url = f"{getattr(server, 'url', server)}/v1beta/models/gemini-2.5-flash:generateContent"
        self.temperature, self.api_key, self.prompts = temperature, api_key, []

    def load_model(self):
        return self

    def get_model_name(self):
        return "hand-written"

    def generate(self, prompt, schema=None):
        with httpx.Client(verify=_TLS) as client:
            return self._read(client.post(**self._request(prompt, schema)), schema)

    async def a_generate(self, prompt, schema=None):
        async with httpx.AsyncClient(verify=_TLS) as client:
            return self._read(await client.post(**self._request(prompt, schema)), schema)

    def _request(self, prompt, schema):
        self.prompts.append(prompt)
        text = f"{prompt}\nJSON Schema:\n{json.dumps(schema.model_json_schema())}" if schema else prompt
        body = {"contents": [{"parts": [{"text": text}]}], "generationConfig": {"temperature": self.temperature}}
        return {"url": self.url, "json": body, "headers": {"x-goog-api-key": self.api_key}}

    def _read(self, response, schema):
        text = response.raise_for_status().json()["candidates"][0]["content"]["parts"][0]["text"]
        return schema.model_validate_json(text) if schema else text


class Asks(Check):
    """Puts each of its questions to the judge, with the case's output in place of {}. Its reason is the replies."""

    def __init__(self, model, *questions):
        self.model, self.questions = model, questions or ("Is {} polite?",)

    def holds(self, test_case):
        self.reason = "|".join(str(self.model.generate(q.format(test_case.actual_output))) for q in self.questions)
        return True


def tone(model, criteria="Is it polite?", **settings):
    return GEval(name="Tone", criteria=criteria, evaluation_params=[_PARAMS.ACTUAL_OUTPUT], model=model, **settings)
