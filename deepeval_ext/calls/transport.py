"""What an exchange needs of the HTTP library that carries it."""

from collections.abc import Callable
from typing import Any, Protocol

from deepeval_ext.calls.bodies import Reply


class BodyCopy:
    """A reply's body, copied as the caller reads it, so that a stream stays a stream."""

    def __init__(self, on_finish: Callable[[bytes, bool], None]) -> None:
        self._on_finish = on_finish
        self.decode: Callable[[bytes], bytes] = bytes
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
            self._on_finish(body, is_whole or body.rstrip().endswith(b"data: [DONE]"))  # where OpenAI's client stops


class Transport(Protocol):
    """One request in one library. In a sync one, `send` and `read` block and never pause."""

    async def send(self) -> Any: ...

    def head_of(self, response: Any) -> Reply | None:
        """Its status and headers. None unless it came over a socket."""

    async def read(self, response: Any) -> Any:
        """All of its body, uncompressed."""

    def copy_body(self, response: Any, copy: BodyCopy) -> None: ...

    def response_for(self, reply: Reply) -> Any: ...
