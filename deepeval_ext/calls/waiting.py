"""How a request waits: for a moment, for other requests or for the budget. The wait is part of no timeout."""

import asyncio
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack

from deepeval_ext.calls.caller import Caller
from deepeval_ext.errors import JudgeError
from deepeval_ext.threads import as_async, running_loop

_SECONDS_BETWEEN_LOOKS = 0.02
_blocking_sleep = as_async(time.sleep)


class Waiter:
    """For one request. Unless it `is_async`, its methods block and never pause, so they need no event loop."""

    def __init__(self, caller: Caller, is_async: bool) -> None:
        self.caller = caller
        self.id = uuid.uuid4().hex
        """Its name in the ledger."""
        self.can_wait_for_others = is_async or not running_loop()
        """Sync code in an event loop cannot, since the others may need that loop in order to end."""
        self._sleep = asyncio.sleep if is_async else _blocking_sleep

    async def until(self, moment: float) -> None:
        while (left := moment - (now := time.monotonic())) > 0:
            await self._sleep(min(left, 5 * _SECONDS_BETWEEN_LOOKS))
            self.caller.run_calls.extend_deadlines(since=now)
            self.caller.raise_if_abandoned()

    async def for_others(self, is_ready: Callable[[], bool]) -> None:
        """Deadlines move only as other requests are answered, so that a judge that hangs still times out."""
        run_calls = self.caller.run_calls
        since, answered = time.monotonic(), run_calls.tally["sent"]
        while not is_ready():
            await self._sleep(_SECONDS_BETWEEN_LOOKS)
            self.caller.raise_if_abandoned()
            if run_calls.tally["sent"] != answered:
                run_calls.extend_deadlines(since)
                since, answered = time.monotonic(), run_calls.tally["sent"]

    async def for_budget(self, held: ExitStack, model: str, request_size: int, may_have_a_price: bool) -> None:
        """Reserves a part of the budget until `held` closes, or raises."""
        budget = self.caller.run_calls.budget
        held.callback(budget.release, self.id)
        try:
            await self.for_others(
                lambda: budget.reserve(self.id, model, request_size, may_have_a_price) or not self.can_wait_for_others
            )
        except JudgeError:
            if self.can_wait_for_others and self.caller.case:
                await self._sleep(5 * _SECONDS_BETWEEN_LOOKS)  # the error may end the batch: let paid results be saved
            raise
