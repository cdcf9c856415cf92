"""aiohttp, under the async clients of Gemini, Bedrock and LiteLLM."""

import asyncio
import json
from contextlib import ExitStack
from functools import cache
from http import HTTPStatus
from importlib import import_module
from types import ModuleType
from typing import Any

import wrapt

from deepeval_ext.calls.apis import lower_case, model_request
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import FindCaller
from deepeval_ext.calls.exchange import Exchange
from deepeval_ext.calls.transport import BodyCopy
from deepeval_ext.patching import Call, wrap


class _Transport:
    def __init__(self, aiohttp: ModuleType, call: Call, url: Any) -> None:
        self._aiohttp = aiohttp
        self._url = url
        self.send = call.proceed

    def head_of(self, response: Any) -> Reply | None:
        is_real = isinstance(getattr(response, "version", None), self._aiohttp.HttpVersion)
        return Reply(response.status, lower_case(response.headers), b"") if is_real else None

    async def read(self, response: Any) -> Any:
        return await response.read()

    def copy_body(self, response: Any, copy: BodyCopy) -> None:
        response.content = _CopiedReader(response.content, copy)

    def response_for(self, reply: Reply) -> Any:
        return _finished_response_class(self._aiohttp)(self._url, reply)


class _CopiedReader(wrapt.ObjectProxy):  # type: ignore[type-arg]
    """A `StreamReader`, all of whose ways to iterate go through its methods that start with "read"."""

    def __init__(self, reader: Any, copy: BodyCopy) -> None:
        super().__init__(reader)
        self._self_copy = copy

    def __aiter__(self) -> Any:
        return type(self.__wrapped__).__aiter__(self)

    def __getattr__(self, name: str) -> Any:
        reader, copy = self.__wrapped__, self._self_copy
        if name.startswith("iter_"):
            return getattr(type(reader), name).__get__(self)
        if not name.startswith("read") or name == "read_nowait":
            return getattr(reader, name)

        async def copying_read(*args: Any, **kwargs: Any) -> Any:
            data = await getattr(reader, name)(*args, **kwargs)
            copy.add(data[0] if name == "readchunk" else data)
            if reader.at_eof():
                copy.finish(is_whole=True)
            return data

        return copying_read

    def set_exception(self, *args: Any) -> None:
        """The response calls this when it is closed or released."""
        self.__wrapped__.set_exception(*args)
        self._self_copy.finish(is_whole=False)


@cache
def _finished_response_class(aiohttp: Any) -> Any:
    multidict = import_module("multidict")

    class FinishedResponse(aiohttp.ClientResponse):  # type: ignore[misc]
        """The constructor of its base wants a live connection, and differs from release to release."""

        def __init__(self, url: Any, reply: Reply) -> None:
            self.method, self.version, self.status = "POST", aiohttp.HttpVersion11, reply.status
            self.reason = next((status.phrase for status in HTTPStatus if status == reply.status), "")
            self._url = self._real_url = url
            self._headers = multidict.CIMultiDictProxy(multidict.CIMultiDict(reply.headers))
            self._raw_headers = tuple((name.encode(), value.encode()) for name, value in reply.headers.items())
            self._request_info = aiohttp.RequestInfo(url, self.method, self._headers, url)
            self._cache: dict[str, Any] = {}
            self._history = self._traces = ()
            self._resolve_charset = lambda *_: "utf-8"
            self._loop = loop = asyncio.get_running_loop()
            self.content = aiohttp.StreamReader(_NoConnection(), limit=len(reply.body) + 1, loop=loop)
            self.content.feed_data(reply.body)
            self.content.feed_eof()

    return FinishedResponse


class _NoConnection:
    """Stands for the connection that a `StreamReader` pauses and resumes."""

    _reading_paused = False

    def resume_reading(self, *args: Any, **kwargs: Any) -> None:
        pass


def install(undo: ExitStack, aiohttp: ModuleType, find_caller: FindCaller) -> None:
    def hook(call: Call) -> Any:
        __tracebackhide__ = True
        if (caller := find_caller()) and call["method"].upper() == "POST":
            session, options = call.instance, call.kwargs
            url = session._build_url(call["str_or_url"]).update_query(options.get("params") or {})
            headers = {**session.headers, **dict(options.get("headers") or {})}
            body = options.get("data") if options.get("json") is None else json.dumps(options["json"], default=str)
            if request := model_request(str(url), headers, body):
                return Exchange(request, caller, _Transport(aiohttp, call, url), is_async=True).response()
        return call.proceed()

    wrap(undo, aiohttp.ClientSession, "_request", hook, "method", "str_or_url")
