"""Reading requests and replies happens inside the user's own call, so no body may make it raise."""

import json
from dataclasses import dataclass

from hypothesis import given, settings
from hypothesis import strategies as st

from deepeval_ext.calls.apis import model_request
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import Caller
from deepeval_ext.calls.exchange import Exchange
from deepeval_ext.calls.pricing import KnownJudge
from deepeval_ext.calls.quota_errors import quota_error_in
from deepeval_ext.calls.run_calls import RunCalls
from deepeval_ext.notices import take_warnings
from deepeval_ext.threads import run_coroutine_inline

PATHS = [
    "/v1beta/models/gemini-2.5-flash:generateContent",
    "/v1/chat/completions",
    "/v1/responses",
    "/v1/messages",
    "/model/claude/converse",
    "/model/claude/invoke",
    "/api/chat",
]
WORDS = [
    "usage",
    "usageMetadata",
    "promptTokenCount",
    "prompt_tokens",
    "completion_tokens",
    "input_tokens",
    "output_tokens",
    "eval_count",
    "model",
    "modelVersion",
    "type",
    "message_start",
    "message",
    "bytes",
    "response",
    "service_tier",
    "serviceTier",
    "speed",
    "text",
    "input",
    "content",
]
LEAVES = st.none() | st.booleans() | st.integers(-5, 10**30) | st.floats() | st.sampled_from([*WORDS, "\ud800", "\\["])
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=3),
    max_leaves=8,
)
COUNTS = {"prompt_tokens": 1, "completion_tokens": 1, "input_tokens": 1, "output_tokens": 1, "inputTokens": 1}
EVENTS = st.dictionaries(st.sampled_from(WORDS), VALUES, max_size=5).flatmap(
    lambda event: st.sampled_from([event, {"usage": COUNTS, "usageMetadata": {"promptTokenCount": 1}} | event])
)
BODIES = (
    st.binary(max_size=40)
    | EVENTS.map(lambda event: json.dumps(event).encode())
    | st.lists(EVENTS, max_size=3).map(
        lambda events: "".join(f"data: {json.dumps(each)}\n\n" for each in events).encode()
    )
)


@dataclass
class Answers:
    body: bytes

    async def send(self):
        return self.body

    def head_of(self, response):
        return Reply(200, {}, b"")

    def copy_body(self, response, copy):
        copy.add(response)
        copy.finish(is_whole=True)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(PATHS), EVENTS, BODIES)
def test_any_body_is_counted_as_one_call(path, fields, body):
    sent = fields | dict.fromkeys(("messages", "contents", "instructions"), fields) | {"model": "gpt-4o-mini"}
    caller = Caller(RunCalls(), judge=KnownJudge("openai"))
    request = model_request(f"http://127.0.0.1{path}", {}, json.dumps(sent))
    assert run_coroutine_inline(Exchange(request, caller, Answers(body), is_async=False).response()) == body
    take_warnings()
    assert (len(caller.calls), caller.run_calls.tally["sent"]) == (1, 1)
    assert quota_error_in(Reply(429, {"retry-after": body.decode("latin-1")}, body)) is not None
