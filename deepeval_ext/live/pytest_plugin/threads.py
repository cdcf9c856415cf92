"""Running the bodies of tests in threads, so many at once."""

import asyncio
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import pytest

from deepeval_ext.threads import ThreadWithLastingLoop, running_loop

_SECONDS_BETWEEN_LOOKS = 0.1  # on Windows, Ctrl-C does not end a wait that has no timeout
_SECONDS_TO_STOP = 1


class Body:
    """One call of a test function, and how it ended."""

    def __init__(self, function: Callable[[], Any]) -> None:
        self.function = function
        self.has_started = False
        self.has_ended = threading.Event()
        self.returned: Any = None
        self.raised: BaseException | None = None
        self.seconds = 0.0

    def wait(self) -> None:
        while not self.has_ended.wait(_SECONDS_BETWEEN_LOOKS):
            pass


class Threads:
    """Unlike a `ThreadPoolExecutor`'s, these threads do not hold up the exit after Ctrl-C."""

    def __init__(self) -> None:
        self.limit = 1
        self.running: dict[Body, asyncio.AbstractEventLoop] = {}
        self._queue: OrderedDict[Body, None] = OrderedDict()
        self._idle_loops: list[asyncio.AbstractEventLoop] = []
        """Kept for the next tests, since a judge's connections belong to a loop."""
        self._lock = threading.Lock()

    def run(self, body: Body, later: list[Body]) -> Any:
        """Return or raise what `body` does. It starts before any other that is queued, and `later` after them."""
        __tracebackhide__ = True
        with self._lock:
            self._queue.update(dict.fromkeys(later))
            if not body.has_started:
                self._queue[body] = None
                self._queue.move_to_end(body, last=False)
        try:
            self._start_queued()
            body.wait()
        except pytest.fail.Exception:  # from pytest-timeout: the body may never end, so nothing waits for it again
            with self._lock:
                self.running.pop(body, None)
            raise
        if body.raised is not None:
            raise body.raised
        return body.returned

    def finish(self) -> None:
        """Start no more, and wait for those that are running."""
        for body in self._clear_queue():
            body.wait()

    def close(self) -> None:
        """Pass Ctrl-C on to any `assert_test` that is still running, which saves what it has, and close the loops."""
        running, deadline = self._clear_queue(), time.monotonic() + _SECONDS_TO_STOP
        for loop in running.values():
            with suppress(RuntimeError):  # the test has closed it
                loop.call_soon_threadsafe(_interrupt)
        for body in running:
            body.has_ended.wait(deadline - time.monotonic())
        while self._idle_loops:
            with closing(loop := self._idle_loops.pop()):
                # In one that was running, `_interrupt` may be yet to come.
                if loop not in running.values() and not running_loop():
                    loop.run_until_complete(loop.shutdown_asyncgens())

    def _clear_queue(self) -> dict[Body, asyncio.AbstractEventLoop]:
        """Returns those that are running."""
        with self._lock:
            self._queue.clear()
            return dict(self.running)

    def _start_queued(self) -> None:
        with self._lock:
            while self._queue and len(self.running) < self.limit:
                body, _ = self._queue.popitem(last=False)
                body.has_started = True
                self.running[body] = loop = self._idle_loops.pop() if self._idle_loops else asyncio.new_event_loop()
                ThreadWithLastingLoop(target=self._call, args=(body, loop), daemon=True).start()

    def _call(self, body: Body, loop: asyncio.AbstractEventLoop) -> None:
        __tracebackhide__ = True
        asyncio.set_event_loop(loop)
        started_at = time.perf_counter()
        try:
            body.returned = body.function()
        except BaseException as error:
            body.raised = error
        body.seconds = time.perf_counter() - started_at
        with self._lock:
            if isinstance(body.raised, KeyboardInterrupt | pytest.exit.Exception):
                self._queue.clear()
            self.running.pop(body, None)
            if not loop.is_closed():
                self._idle_loops.append(loop)
        body.has_ended.set()
        self._start_queued()


def _interrupt() -> None:
    raise KeyboardInterrupt
