"""Taking an exchange through its steps, whichever HTTP library carries it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from deepeval_ext.asking import as_async, run_without_a_loop
from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply
from deepeval_ext.calls.caller import Caller, is_in_an_event_loop
from deepeval_ext.calls.exchange import Exchange

FindCaller = Callable[[], Caller | None]
_Step = Callable[..., Awaitable[Any]]
_OF_THE_WIRE = ("content-encoding", "content-length", "transfer-encoding")


class BodyCopy:
    """A reply's body, copied as the caller reads it, so that a stream stays a stream."""

    def __init__(self, exchange: Exchange, head: Reply) -> None:
        self._exchange = exchange
        self.decode: Callable[[bytes], bytes] = bytes
        self._head = head
        self._chunks: list[bytes] | None = []

    def add(self, chunk: bytes) -> bytes:
        if self._chunks is not None:
            self._chunks.append(chunk)
        return chunk

    def finish(self, is_whole: bool) -> None:
        """A second call does nothing."""
        if (chunks := self._chunks) is not None:
            self._chunks = None
            body = self.decode(b"".join(chunks))
            # OpenAI's client stops reading at this line.
            is_whole = is_whole or body.rstrip().endswith(b"data: [DONE]")
            self._exchange.finish(_with_body(self._head, body), is_whole)


class Transport(Protocol):
    """One request in one library. In an async one, `send` and `read` are awaited."""

    def send(self) -> Any: ...

    def head_of(self, response: Any) -> Reply | None:
        """Its status and headers. None unless it came over a socket."""

    def read(self, response: Any) -> Any:
        """All of its body, uncompressed."""

    def copy_body(self, response: Any, copy: BodyCopy) -> None: ...

    def response_for(self, reply: Reply) -> Any: ...


def send(request: ModelRequest, caller: Caller, transport: Transport) -> Any:
    __tracebackhide__ = True
    exchange = Exchange(request, caller, can_wait=not is_in_an_event_loop())
    steps = as_async(transport.send), as_async(transport.read), as_async(time.sleep)
    return run_without_a_loop(_send(exchange, transport, *steps))


async def a_send(request: ModelRequest, caller: Caller, transport: Transport) -> Any:
    __tracebackhide__ = True
    exchange = Exchange(request, caller, can_wait=True)
    return await _send(exchange, transport, transport.send, transport.read, asyncio.sleep)


async def _send(exchange: Exchange, transport: Transport, transmit: _Step, read: _Step, sleep: _Step) -> Any:
    __tracebackhide__ = True
    with exchange.ending_on_failure():
        waits = exchange.prepare()
        while True:
            for seconds in waits:
                await sleep(seconds)
            if exchange.stored_reply:
                return transport.response_for(exchange.stored_reply)
            response = await transmit()
            if not (head := _watch_unless_an_error(exchange, transport, response)):
                return response
            if not exchange.should_retry(error := _with_body(head, await read(response))):
                return transport.response_for(error)
            waits = exchange.wait_for_quota()


def _watch_unless_an_error(exchange: Exchange, transport: Transport, response: Any) -> Reply | None:
    """Returns the head of an error."""
    head = transport.head_of(response)
    if head and head.status >= 400:
        return head
    if head and head.status == 200:
        exchange.release_permit()
        transport.copy_body(response, BodyCopy(exchange, head))
    else:
        exchange.ignore()
    return None


def _with_body(head: Reply, body: bytes) -> Reply:
    headers = {name: value for name, value in head.headers.items() if name not in _OF_THE_WIRE}
    return Reply(head.status, headers, body)
