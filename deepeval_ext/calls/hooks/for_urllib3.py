"""urllib3, under requests and botocore: the clients of Bedrock and Vertex AI."""

from collections.abc import Iterator
from contextlib import ExitStack
from contextvars import ContextVar
from io import BytesIO
from types import ModuleType
from typing import Any

from deepeval_ext.calls.apis import lower_case, model_request
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import FindCaller
from deepeval_ext.calls.exchange import Exchange
from deepeval_ext.calls.transport import BodyCopy
from deepeval_ext.patching import Call, wrap
from deepeval_ext.threads import run_coroutine_inline

_SOCKET_READERS = ("http.client", "botocore.awsrequest")
_is_sending = ContextVar("deepeval_ext.urllib3", default=False)
"""`urlopen` calls itself to retry."""


class _Transport:
    def __init__(self, urllib3: ModuleType, call: Call) -> None:
        self._urllib3 = urllib3
        self._call = call
        self._preloads = call.kwargs.get("preload_content", True)

    async def send(self) -> Any:
        __tracebackhide__ = True
        token = _is_sending.set(True)
        try:
            return self._call.proceed()
        finally:
            _is_sending.reset(token)

    def head_of(self, response: Any) -> Reply | None:
        is_real = type(getattr(response, "_original_response", None)).__module__ in _SOCKET_READERS
        return Reply(response.status, lower_case(response.headers), b"") if is_real else None

    async def read(self, response: Any) -> Any:
        return response.data if self._preloads else response.read(decode_content=True)

    def copy_body(self, response: Any, copy: BodyCopy) -> None:
        if self._preloads:
            copy.add(response.data)
            copy.finish(is_whole=True)
            return
        read, read_chunked, close = response.read, response.read_chunked, response.close

        def copying_read(*args: Any, **kwargs: Any) -> bytes:
            chunk = copy.add(read(*args, **kwargs) or b"")
            if response.isclosed() and not len(getattr(response, "_decoded_buffer", "")):
                copy.finish(is_whole=not response.length_remaining)
            return chunk

        def copying_read_chunked(*args: Any, **kwargs: Any) -> Iterator[bytes]:
            yield from map(copy.add, read_chunked(*args, **kwargs))
            copy.finish(is_whole=True)

        def finishing_close() -> None:
            close()
            copy.finish(is_whole=False)

        response.read, response.read_chunked, response.close = copying_read, copying_read_chunked, finishing_close

    def response_for(self, reply: Reply) -> Any:
        headers = reply.headers | {"content-length": str(len(reply.body))}
        return self._urllib3.HTTPResponse(BytesIO(reply.body), headers, reply.status, preload_content=self._preloads)


def install(undo: ExitStack, urllib3: ModuleType, find_caller: FindCaller) -> None:
    def hook(call: Call) -> Any:
        __tracebackhide__ = True
        if (caller := find_caller()) and call["method"] == "POST" and not _is_sending.get():
            pool, url = call.instance, call["url"]
            if url.startswith("/"):  # through a proxy it is whole
                port = "" if pool.port in (None, 443) else f":{pool.port}"
                url = f"{pool.scheme}://{pool.host}{port}{url}"
            if request := model_request(url, call["headers"] or pool.headers, call["body"]):
                exchange = Exchange(request, caller, _Transport(urllib3, call), is_async=False)
                return run_coroutine_inline(exchange.response())
        return call.proceed()

    wrap(undo, urllib3.HTTPConnectionPool, "urlopen", hook, "method", "url", "body", "headers")
