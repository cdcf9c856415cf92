"""One request of a judge's, from before it is sent until its reply is read."""

import logging
import time
from contextlib import ExitStack
from functools import partial
from typing import Any

from deepeval_ext.calls import budget, pricing
from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply, prompt_of
from deepeval_ext.calls.caller import Caller, RequestStopped
from deepeval_ext.calls.quota import QuotaWait
from deepeval_ext.calls.tally import JudgeCall
from deepeval_ext.calls.transport import BodyCopy, Transport
from deepeval_ext.calls.waiting import Waiter
from deepeval_ext.errors import JudgeError
from deepeval_ext.notices import warn_once

log = logging.getLogger(__name__)

_SECONDS_TO_SHARE = 30
"""How long other cases wait for a request that they too would send."""
_LONGEST_ERROR = 1000


class Exchange:
    def __init__(self, request: ModelRequest, caller: Caller, transport: Transport, is_async: bool) -> None:
        self._request = request
        self._caller = caller
        self._transport = transport
        self._waiter = Waiter(caller, is_async)
        self._call = JudgeCall(request.model, prompt_of(request), problem="There was no reply.")
        self._slot = caller.replay.slot_for(request.key) if caller.replay else None
        self._quota = QuotaWait(request, self._waiter)
        self._held = ExitStack()
        if self._slot:
            caller.slots.append(self._slot)

    async def response(self) -> Any:
        """The library's own response. The exchange ends once its body has been read."""
        __tracebackhide__ = True
        try:
            self._caller.raise_if_abandoned()
            await self._waiter.for_others(self._is_stored_or_ours_to_send)
            if self._slot and self._slot.reply:
                return self._replay(self._slot.reply, self._slot.cost)
            await self._wait_for_budget()
            await self._quota.acquire_permit()
            self._caller.add(self._call)
            return await self._send()
        except JudgeError as error:
            self._end()
            raise RequestStopped(error) from None
        except BaseException as error:
            self._call.problem = f"{type(error).__name__}: {error}"
            self._end()
            raise

    def _is_stored_or_ours_to_send(self) -> bool:
        replay, slot, ledger = self._caller.replay, self._slot, self._caller.run_calls.ledger
        if not (replay and slot) or replay.load(slot):
            return True
        if replay.writes and self._waiter.can_wait_for_others:
            if not ledger.reserve(slot.key, self._waiter.id, _SECONDS_TO_SHARE):
                return False
            self._held.callback(ledger.release, slot.key, self._waiter.id)
        if not replay.load(slot):  # it may have come since
            log.debug("Nothing is stored for %s", slot.key)
        return True

    def _replay(self, reply: Reply, cost: float | None) -> Any:
        self._caller.add(JudgeCall(self._call.model, self._call.prompt, reply.text, 0, 0, 0.0, is_replayed=True))
        self._caller.run_calls.count(replayed=1, saved=cost or 0)
        self._end()
        return self._transport.response_for(reply)

    async def _wait_for_budget(self) -> None:
        caller, request = self._caller, self._request
        if budget.limit() is None or caller.has_reserved_budget:
            return
        vendor = pricing.vendor_of(request, caller.judge)
        # A gateway may have Ollama's paths, and only its first reply shows that it is something else.
        if vendor != pricing.FREE_VENDOR or request.model in caller.run_calls.budget.unpriced:
            may_have_a_price = bool(vendor or self._own_price(pricing.Usage(1, 1)))
            await self._waiter.for_budget(self._held, request.model, len(request.body), may_have_a_price)

    async def _send(self) -> Any:
        __tracebackhide__ = True
        transport, sent_at = self._transport, time.monotonic()
        self._held.callback(lambda: self._caller.run_calls.count(seconds=time.monotonic() - sent_at))
        pricing.start_loading()
        while (head := transport.head_of(response := await transport.send())) and head.status >= 400:
            error = head.with_body(await transport.read(response))
            self._call.problem = f"HTTP {error.status}: {error.body.decode(errors='replace')[:_LONGEST_ERROR]}"
            if not self._quota.should_retry(error):
                self._end()
                return transport.response_for(error)
            await self._quota.acquire_permit()
        if head and head.status == 200:
            self._quota.release_permit()
            transport.copy_body(response, BodyCopy(partial(self._finish, head)))
        else:  # a mock's answer, or a redirect
            for caller in self._caller.and_outer():
                caller.calls[:] = [call for call in caller.calls if call is not self._call]
            self._end()
        return response

    def _finish(self, head: Reply, body: bytes, is_whole: bool) -> None:
        """The caller has read the reply, or as much of it as it wanted."""
        call, reply = self._call, head.with_body(body)
        call.problem = None if is_whole else "The reply was not read to its end."
        try:
            call.reply = reply.text
            if usage := pricing.usage_in(self._request, reply):
                call.input_tokens, call.output_tokens = usage.input_tokens, usage.output_tokens
                call.cost = self._price(usage, reply.summary.get("model") or reply.summary.get("modelVersion"))
            if is_whole and self._slot and self._caller.replay:
                self._caller.replay.store(self._slot, reply, call.cost)
        except Exception as error:  # this runs inside the user's own call, which a strange reply must not break
            call.reply = call.reply or reply.body.decode(errors="replace")
            warn_once(f"A reply of {call.model} could not be priced or stored: {error!r}", topic=f"reply {call.model}")
        self._caller.bill(call, len(self._request.body), is_whole)
        self._end()

    def _own_price(self, usage: pricing.Usage) -> float | None:
        return self._caller.judge.own_price(usage) if self._caller.judge else None

    def _price(self, usage: pricing.Usage, model_in_the_reply: str | None) -> float | None:
        """The reply names the model behind an alias or an Azure deployment."""
        request = self._request
        vendor = pricing.vendor_of(request, self._caller.judge)
        return self._own_price(usage) or pricing.price_of(usage, vendor, model_in_the_reply, request.model)

    def _end(self) -> None:
        self._quota.release_permit()
        if self._slot and self._slot.reply is None:
            self._slot.has_failed = True
        self._held.close()
