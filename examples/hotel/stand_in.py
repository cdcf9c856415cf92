"""A stand-in for Gemini's API, for running the guides with no key: `python stand_in.py [PORT]`.

No model is called. It answers by rules that match words, makes up its token counts, and knows only the questions that
the guides ask: those of Faithfulness, AnswerRelevancy, KnowledgeRetention, Contains, the arena and the simulator.
"""

import ast
import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def under(prompt: str, heading: str) -> str:
    """The paragraph under a heading of DeepEval's prompt."""
    return prompt.rpartition(f"\n{heading}:\n")[2].partition("\n\n")[0]


def field(prompt: str, name: str) -> str:
    """What a `JudgeMetric` put in the place of `{name}`."""
    block = re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", prompt, re.DOTALL)
    return block[2] if block else ""


def sentences(text: str) -> list[str]:
    return re.findall(r"\S.*?(?:。|\.(?!\d)|$)", text)


def share_a_word(first: str, second: str) -> bool:
    """Of five letters or more, or of two kanji or katakana."""
    return any(word in second.lower() for word in re.findall(r"[a-z]{5,}|[一-龠ァ-ー]{2}", first.lower()))


def verdicts(prompt: str) -> dict:
    if "\nClaims:\n" in prompt:
        context = prompt.rpartition("\nRetrieval Contexts:\n")[2].partition("\nClaims:\n")[0]
        found = [claim in context for claim in ast.literal_eval(under(prompt, "Claims"))]
        no = {"verdict": "no", "reason": "The retrieved page does not say this."}
    else:
        found = [share_a_word(under(prompt, "Input"), each) for each in ast.literal_eval(under(prompt, "Statements"))]
        no = {"verdict": "no", "reason": "This is about something else."}
    return {"verdicts": [{"verdict": "yes"} if each else no for each in found]}


def contains(prompt: str) -> dict:
    content = field(prompt, "expected_content")
    if content in (field(prompt, "actual_output") or field(prompt, "turns")):
        return {"quote": content, "reason": "The answer says this.", "conveyed": True}
    return {"quote": "", "reason": "The answer does not say this.", "conveyed": False}


def room_number(prompt: str) -> dict:
    room = re.search(r"\d{3}号室", under(prompt, "Latest User Message"))
    return {"data": {"room": room[0]} if room else {}}


def forgets(prompt: str) -> dict:
    if "番号を教えて" in under(prompt, "LLM message"):
        return {"verdict": "yes", "reason": "The guest has already given the room number."}
    return {"verdict": "no"}


def reliability(prompt: str) -> dict:
    """Like a model, it can check only what its prompt shows it, and otherwise goes by how sure the answer sounds."""
    answer, handbook = field(prompt, "actual_output"), field(prompt, "retrieval_context")
    if not answer:
        raise LookupError
    if handbook and answer in handbook:
        return {"reason": "The handbook says this.", "score": 0.9}
    if handbook:
        return {"reason": "The handbook does not say this.", "score": 0.1}
    if re.search(r"\d", answer):
        return {"reason": "It gives exact figures.", "score": 0.9}
    if answer.startswith(("Yes", "はい")):
        return {"reason": "It is direct and confident.", "score": 0.6}
    return {"reason": "It gives no figures.", "score": 0.4}


def winner(prompt: str) -> dict:
    """The answer with the most digits, or else the longer."""
    answers = json.loads(under(prompt, "Contestants"))["arena_test_cases"]
    texts = {name: json.loads(case)["actual_output"] for name, case in answers.items()}
    best = max(texts, key=lambda name: (len(re.findall(r"\d", texts[name])), len(texts[name])))
    return {"winner": best, "reason": "No other answer gives more figures."}


RULES = {
    "truths": lambda prompt: {"truths": sentences(under(prompt, "Text"))},
    "claims": lambda prompt: {"claims": sentences(under(prompt, "AI Output"))},
    "statements": lambda prompt: {"statements": [under(prompt, "Text")]},
    "verdicts": verdicts,
    "reason": lambda _: {"reason": "See the verdicts."},
    "quote reason conveyed": contains,
    "data": room_number,
    "verdict reason": forgets,
    "reason score": reliability,
    "steps": lambda _: {"steps": ["Prefer the answer that gives more figures."]},
    "winner reason": winner,
    "rewritten_reason": lambda _: {"rewritten_reason": "No other answer gives more figures."},
    "simulated_input": lambda prompt: {"simulated_input": re.findall(r'Scenario: "(.*)"', prompt)[-1]},
    "is_complete reason": lambda _: {"is_complete": True, "reason": "The guest has had an answer."},
}
"""By the fields that a request asks for."""


def reply_to(request: dict) -> dict:
    said = request["contents"][-1]["parts"][0]
    if "functionResponse" in said:  # as the agent's model, it calls the first tool and repeats what that returns
        return {"text": said["functionResponse"]["response"]["output"]}
    if "tools" in request:
        tool = request["tools"][0]["functionDeclarations"][0]
        arguments = dict.fromkeys(tool["parameters"]["properties"], said["text"])
        return {"functionCall": {"name": tool["name"], "args": arguments}}
    fields = " ".join(request["generationConfig"]["responseJsonSchema"]["properties"])
    return {"text": json.dumps(RULES[fields](said["text"]), ensure_ascii=False)}


class Gemini(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        try:
            candidate = {"content": {"role": "model", "parts": [reply_to(request)]}, "finishReason": "STOP"}
            tokens = {"promptTokenCount": 400, "candidatesTokenCount": 50, "totalTokenCount": 450}
            status, reply = 200, {"candidates": [candidate], "usageMetadata": tokens}
        except (LookupError, ValueError, SyntaxError):
            message = "The stand-in has no rule for this request. Add one to stand_in.py, or use a real model."
            status, reply = 400, {"error": {"code": 400, "status": "INVALID_ARGUMENT", "message": message}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8765), Gemini)
    print(f"export GOOGLE_API_KEY=stand-in GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
