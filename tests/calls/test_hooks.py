"""The hooks on each HTTP library, alone and beside the libraries that hook it too."""

import asyncio
import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpcore
import httpx
import httpx2
import pytest
import requests
import respx
import urllib3
import vcr
import wrapt
from asking import CALL_COST, Asks, HandWritten
from harness import Check, answers, results
from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor
from opentelemetry.sdk.trace import TracerProvider
from providers import chat_model

import deepeval_ext
from deepeval_ext.threads import in_thread

PATH = "/v1beta/models/gemini-2.5-flash:generateContent"
QUESTION = {"contents": [{"parts": [{"text": "丁寧ですか"}]}]}
USAGE = {"promptTokenCount": 100, "candidatesTokenCount": 10}


def gemini(text):
    return {"candidates": [{"content": {"parts": [{"text": text}]}}], "usageMetadata": USAGE}


class Runs(Check):
    """Its reason is what `ask` gives."""

    def __init__(self, ask):
        self.ask = ask

    def holds(self, test_case):
        self.reason = str(self.ask())
        return False

    async def a_measure(self, test_case, *args, **kwargs):
        return await in_thread(self.measure, test_case)


def measured(ask):
    [result] = results(answers("tea"), [Runs(ask)], use_cache=True, ignore_errors=True)
    return result


class Chunks(BaseHTTPRequestHandler):
    """Sends the server's `chunks`, each once its `may_send` is set."""

    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(self.server.status)
        for name, value in {"Transfer-Encoding": "chunked", **self.server.reply_headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in self.server.chunks:
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
            self.server.may_send.wait(20)
        self.wfile.write(b"0\r\n\r\n" * self.server.ends)
        self.close_connection = True

    def log_message(self, *_):
        pass


@pytest.fixture
def raw():
    with ThreadingHTTPServer(("127.0.0.1", 0), Chunks) as server:
        server.bodies, server.status, server.ends, server.may_send = [], 200, True, threading.Event()
        server.chunks, server.reply_headers = (
            [json.dumps(gemini("はい")).encode()],
            {"Content-Type": "application/json"},
        )
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.may_send.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.may_send.set()
        server.shutdown()


def in_a_loop(function):
    def run(*args):
        loop = asyncio.new_event_loop()
        try:
            return loop.run_until_complete(function(*args))
        finally:
            loop.close()

    return run


def lines_by_httpx(library):
    def lines(url, on_line):
        with library.stream("POST", url, json=QUESTION) as response:
            return response.status_code, [on_line(line) for line in response.iter_lines()]

    return lines


@in_a_loop
async def lines_by_async_httpx(url, on_line):
    async with httpx.AsyncClient() as client, client.stream("POST", url, json=QUESTION) as response:
        return response.status_code, [on_line(line) async for line in response.aiter_lines()]


def lines_by_requests(url, on_line):
    with requests.post(url, json=QUESTION, stream=True) as response:
        return response.status_code, [on_line(line.decode()) for line in response.iter_lines(chunk_size=None)]


@in_a_loop
async def lines_by_aiohttp(url, on_line):
    async with aiohttp.ClientSession() as session, session.post(url, json=QUESTION) as response:
        return response.status, [on_line(line.decode().rstrip("\n")) async for line in response.content]


@in_a_loop
async def whole_by_aiohttp(url, on_line):
    async with aiohttp.ClientSession() as session, session.post(url, data=json.dumps(QUESTION)) as response:
        return response.status, (await response.text()).splitlines()


def whole_by_urllib3(url, on_line):
    response = urllib3.request("POST", url, json=QUESTION, retries=False)
    return response.status, response.data.decode().splitlines()


STREAMING = {
    "httpx": lines_by_httpx(httpx),
    "httpx2": lines_by_httpx(httpx2),
    "async httpx": lines_by_async_httpx,
    "requests": lines_by_requests,
    "aiohttp": lines_by_aiohttp,
}
CLIENTS = STREAMING | {"aiohttp, whole": whole_by_aiohttp, "urllib3": whole_by_urllib3}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_compressed_reply_is_counted_and_replayed(raw, client):
    raw.chunks, raw.reply_headers["Content-Encoding"] = [gzip.compress(raw.chunks[0])], "gzip"
    cold, warm = (measured(lambda: CLIENTS[client](raw.url + PATH, str)) for _ in range(2))
    assert (cold.error, cold.evaluation_cost, warm.evaluation_cost) == (None, CALL_COST, 0)
    assert (warm.reason, len(raw.bodies)) == (cold.reason, 1)
    assert cold.extra["judge"]["exchanges"] == [{"prompt": "丁寧ですか", "reply": "はい"}]


@pytest.mark.parametrize("client", STREAMING)
def test_a_stream_stays_a_stream_and_is_counted_and_replayed(raw, client):
    def on_line(line):
        was_waiting.append(not raw.may_send.is_set())
        raw.may_send.set()
        return line

    was_waiting, raw.chunks = [], [f"data: {json.dumps(gemini(text))}\n\n".encode() for text in ("は", "い")]
    raw.may_send.clear()
    cold, warm = (measured(lambda: STREAMING[client](raw.url + PATH, on_line)) for _ in range(2))
    assert (was_waiting[0], cold.evaluation_cost, cold.extra["judge"]["exchanges"][0]["reply"]) == (
        True,
        CALL_COST,
        "はい",
    )
    assert (warm.reason, len(raw.bodies)) == (cold.reason, 1)


@pytest.mark.parametrize("client", STREAMING)
def test_a_stream_that_broke_off_is_not_stored(raw, client):
    def forgiving():
        try:
            return STREAMING[client](raw.url + PATH, str)
        except Exception:
            return "broke off"

    raw.chunks, raw.ends = [f"data: {json.dumps(gemini('は'))}\n\n".encode()], False
    assert [measured(forgiving).reason for _ in range(2)] == ["broke off"] * 2 and len(raw.bodies) == 2


@pytest.mark.parametrize("client", CLIENTS)
def test_an_error_reaches_its_client_whole_and_is_not_stored(raw, client):
    raw.status, raw.chunks = 503, [b'{"error": ', b'"overloaded"}']
    found = [measured(lambda: CLIENTS[client](raw.url + PATH, str)) for _ in range(2)]
    assert [result.reason for result in found] == [str((503, ['{"error": "overloaded"}']))] * 2
    assert "HTTP 503" in found[0].extra["judge"]["exchanges"][0]["problem"] and len(raw.bodies) == 2


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("path", ["/search", "/v1/embeddings", "/survey/responses"])
def test_a_request_that_is_no_models_is_untouched(raw, client, path):
    found = [measured(lambda: CLIENTS[client](raw.url + path, str)) for _ in range(2)]
    assert len(raw.bodies) == 2 and not any("judge" in result.extra for result in found)


def test_a_request_outside_any_measurement_is_not_even_read(raw, monkeypatch):
    for library in ("httpcore", "urllib3", "aiohttp"):
        monkeypatch.setattr(f"deepeval_ext.calls.hooks.for_{library}.model_request", None)
    assert {client(raw.url + PATH, str)[0] for client in CLIENTS.values()} == {200}


def test_many_threads_on_one_client_all_send_at_once_and_keep_their_connections(server):
    together = threading.Barrier(120, timeout=60)
    server.answer = lambda request: (together.wait(), "yes")[1]
    with httpx.Client(timeout=60) as client:
        metric = Runs(lambda: [client.post(server.url + PATH, json=QUESTION).status_code for _ in range(2)])
        found = results(answers(*map(str, range(120))), [metric], max_concurrent=120)
    assert {data.reason for data in found} == {"[200, 200]"} and server.connections < 180


def test_revert_takes_the_hooks_off():
    def hooked():
        pools = [httpcore.ConnectionPool.handle_request, httpcore.AsyncConnectionPool.handle_async_request]
        functions = [*pools, urllib3.HTTPConnectionPool.urlopen, aiohttp.ClientSession._request]
        return {isinstance(function, wrapt.BoundFunctionWrapper) for function in functions}

    deepeval_ext.revert()
    without = hooked()
    deepeval_ext.apply()
    assert (without, hooked()) == ({False}, {True})


@pytest.mark.parametrize("kind", ["hand-written", "LangChainModel"])
def test_respx_is_neither_billed_nor_stored_nor_passed_over(server, kind):
    judge = (
        HandWritten(server)
        if kind == "hand-written"
        else deepeval_ext.LangChainModel(chat_model("google_ai", server.url))
    )

    def ask():
        [result] = results(answers("tea"), [Asks(judge)], use_cache=True)
        return result.reason, result.evaluation_cost

    def ask_a_mock():
        with respx.mock() as mock:
            mock.post().respond(json=gemini("mocked"))
            return ask()

    mocked = ("mocked", None)
    assert [ask_a_mock(), ask(), ask_a_mock(), ask()] == [mocked, ("wording 0", CALL_COST), mocked, ("wording 0", 0)]


def test_nor_is_pytest_httpx(server, httpx_mock):
    httpx_mock.add_response(json=gemini("first"))
    httpx_mock.add_response(json=gemini("second"))
    found = [results(answers("tea"), [Asks(HandWritten(server))], use_cache=True)[0] for _ in range(2)]
    assert [(data.reason, data.evaluation_cost) for data in found] == [("first", None), ("second", None)]


@pytest.mark.parametrize("client", ["httpx", "async httpx", "requests", "aiohttp, whole"])
def test_vcr_records_through_the_hooks_and_its_playback_is_not_billed(raw, client):
    def on_tape():
        with vcr.use_cassette("tape.yaml"):
            return results(answers("tea"), [Runs(lambda: CLIENTS[client](raw.url + PATH, str))])[0]

    recorded, played = on_tape(), on_tape()
    assert (played.reason, played.evaluation_cost, len(raw.bodies)) == (recorded.reason, None, 1)


def test_opentelemetry_traces_a_request_and_its_header_is_no_part_of_the_key(server):
    spans, provider = [], TracerProvider()
    HTTPXClientInstrumentor().instrument(tracer_provider=provider, request_hook=lambda span, _: spans.append(span))
    try:
        found = [results(answers("tea"), [Asks(HandWritten(server))], use_cache=True)[0] for _ in range(2)]
    finally:
        HTTPXClientInstrumentor().uninstrument()
    assert ([data.evaluation_cost for data in found], len(spans), len(server.requests)) == ([CALL_COST, 0], 2, 1)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_reply_that_cannot_be_priced_still_reaches_its_caller(raw, client, monkeypatch):
    monkeypatch.setattr("deepeval_ext.calls.pricing.usage_in", None)
    result = measured(lambda: CLIENTS[client](raw.url + PATH, str))
    assert (result.error, result.reason[:4], result.extra["judge"]["calls"]) == (None, "(200", 1)
