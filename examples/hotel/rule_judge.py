"""A stand-in for the judge: it answers the metrics' questions by rule, and no model is called.

For real verdicts, use `LangChainModel(ChatGoogleGenerativeAI(model="gemini-2.5-flash"))` in its place.
"""

import ast
import re

from deepeval.models import DeepEvalBaseLLM


def asked_about(prompt: str, heading: str) -> str:
    """The paragraph under a heading of DeepEval's prompt."""
    return prompt.rpartition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def sentences(text: str) -> list[str]:
    return re.findall(r"\S.*?(?:。|\.(?!\d)|$)", text)


def supported(claim: str, prompt: str) -> dict:
    if claim in prompt.rpartition("\nRetrieval Contexts:\n")[2].partition("\nClaims:\n")[0]:
        return {"verdict": "yes"}
    return {"verdict": "no", "reason": "The retrieved page does not say this."}


def forgets(prompt: str) -> dict:
    if "番号を教えて" in asked_about(prompt, "LLM message"):
        return {"verdict": "yes", "reason": "The guest has already given the room number."}
    return {"verdict": "no"}


def room_in(prompt: str) -> dict:
    room = re.search(r"\d{3}号室", asked_about(prompt, "Latest User Message"))
    return {"data": {"room": room[0]} if room else {}}


def reliability(prompt: str) -> dict:
    """Like a model, it can check only what its prompt shows it, and otherwise goes by how sure the answer sounds."""
    answer = asked_about(prompt, "Answer").splitlines()[1]  # JudgeMetric puts a tag on the line before
    if "\nHandbook:\n" in prompt:
        if answer in asked_about(prompt, "Handbook"):
            return {"reason": "The handbook says this.", "score": 0.9}
        return {"reason": "The handbook does not say this.", "score": 0.1}
    if re.search(r"\d", answer):
        return {"reason": "It gives exact figures.", "score": 0.9}
    if answer.startswith(("Yes", "はい")):
        return {"reason": "It is direct and confident.", "score": 0.6}
    return {"reason": "It gives no figures.", "score": 0.4}


RULES = {
    "Reliability": reliability,
    "Truths": lambda prompt: {"truths": sentences(asked_about(prompt, "Text"))},
    "Claims": lambda prompt: {"claims": sentences(asked_about(prompt, "AI Output"))},
    "Verdicts": lambda prompt: {
        "verdicts": [supported(claim, prompt) for claim in ast.literal_eval(asked_about(prompt, "Claims"))]
    },
    "Knowledge": room_in,
    "KnowledgeRetentionVerdict": forgets,
}


class RuleJudge(DeepEvalBaseLLM):
    def load_model(self):
        return self

    def get_model_name(self):
        return "stand-in (rules)"

    def generate(self, prompt, schema):
        return schema(**RULES[schema.__name__](prompt))

    async def a_generate(self, prompt, schema):
        return self.generate(prompt, schema)
