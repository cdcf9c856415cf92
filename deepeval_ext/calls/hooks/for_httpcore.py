"""httpx and httpx2, under the clients of OpenAI, Anthropic, Ollama and Gemini.

The hook is on the connection pool below them. respx, pytest-httpx and VCR.py all answer from above that, so a mock is
never counted or stored, and a stored reply never takes the place of a mock.
"""

import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import Any

from deepeval_ext.calls.apis import lower_case, model_request
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import FindCaller
from deepeval_ext.calls.exchange import Exchange
from deepeval_ext.calls.hooks import spare_pools
from deepeval_ext.calls.transport import BodyCopy
from deepeval_ext.patching import Call, wrap
from deepeval_ext.threads import run_coroutine_inline


class _Transport:
    def __init__(self, httpcore: ModuleType, httpx: ModuleType, call: Call) -> None:
        self._httpcore = httpcore
        self._httpx = httpx
        self._call = call

    async def send(self) -> Any:
        __tracebackhide__ = True
        with spare_pools.one_that_is_idle(self._call.instance) as spare:
            return self._call.proceed_with_self(spare) if spare else self._call.proceed()

    def head_of(self, response: Any) -> Reply | None:
        is_real = "network_stream" in response.extensions
        return Reply(response.status, lower_case(dict(response.headers)), b"") if is_real else None

    async def read(self, response: Any) -> Any:
        try:
            return self._decode(response, response.read())
        finally:
            response.close()

    def copy_body(self, response: Any, copy: BodyCopy) -> None:
        copy.decode = partial(self._decode, response)
        response.stream = _CopiedStream(response.stream, copy)

    def response_for(self, reply: Reply) -> Any:
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in reply.headers.items()]
        return self._httpcore.Response(reply.status, headers=headers, content=reply.body)

    def _decode(self, response: Any, body: bytes) -> bytes:
        encoding = [header for header in response.headers if header[0].lower() == b"content-encoding"]
        try:
            return self._httpx.Response(200, headers=encoding, content=body).content if encoding else body
        except self._httpx.DecodingError:  # the caller stopped in the middle, or is about to get the same error
            return b""


class _AsyncTransport(_Transport):
    async def send(self) -> Any:
        return await self._call.proceed()

    async def read(self, response: Any) -> bytes:
        try:
            return self._decode(response, await response.aread())
        finally:
            await response.aclose()


class _CopiedStream:
    def __init__(self, stream: Any, copy: BodyCopy) -> None:
        self._stream, self._copy = stream, copy

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._copy.add, self._stream)
        self._copy.finish(is_whole=True)

    def close(self) -> None:
        self._stream.close()
        self._copy.finish(is_whole=False)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            yield self._copy.add(chunk)
        self._copy.finish(is_whole=True)

    async def aclose(self) -> None:
        await self._stream.aclose()
        self._copy.finish(is_whole=False)


def install(undo: ExitStack, httpcore: ModuleType, find_caller: FindCaller) -> None:
    def hook(is_async: bool, call: Call) -> Any:
        __tracebackhide__ = True
        if not (caller := find_caller()):
            return call.proceed()
        sent, httpx = call["request"], sys.modules.get(httpcore.__name__.replace("core", "x"))
        # Any other stream can be read only once.
        if not (httpx and sent.method == b"POST" and isinstance(sent.stream, httpx.ByteStream)):
            return call.proceed()
        if not (request := model_request(bytes(sent.url).decode(), dict(sent.headers), b"".join(sent.stream))):
            return call.proceed()
        transport = (_AsyncTransport if is_async else _Transport)(httpcore, httpx, call)
        response = Exchange(request, caller, transport, is_async).response()
        return response if is_async else run_coroutine_inline(response)

    wrap(undo, httpcore.ConnectionPool, "handle_request", partial(hook, False), "request")
    wrap(undo, httpcore.ConnectionPool, "close", spare_pools.close_with_its_copies)
    wrap(undo, httpcore.AsyncConnectionPool, "handle_async_request", partial(hook, True), "request")
