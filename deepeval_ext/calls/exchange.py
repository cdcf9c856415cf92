"""One request of a judge's, from before it is sent until its reply is read. It does no I/O of its own."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from deepeval_ext.calls import budget, pricing
from deepeval_ext.calls.apis import ModelRequest
from deepeval_ext.calls.bodies import Reply, prompt_of
from deepeval_ext.calls.caller import Caller, RequestStopped, new_holder
from deepeval_ext.calls.quota import QuotaWait
from deepeval_ext.calls.tally import JudgeCall
from deepeval_ext.errors import JudgeError
from deepeval_ext.notices import warn_once
from deepeval_ext.patching import is_applied

log = logging.getLogger(__name__)

_SECONDS_TO_SHARE = 30
"""How long other cases wait for a request that they too would send."""
_LONGEST_ERROR = 1000


class Exchange:
    def __init__(self, request: ModelRequest, caller: Caller, can_wait: bool) -> None:
        """`can_wait` is False where waiting for other requests could keep them from ending."""
        self.stored_reply: Reply | None = None
        self._request = request
        self._caller = caller
        self._can_wait = can_wait
        self._call = JudgeCall(request.model, prompt_of(request), problem="There was no reply.")
        self._slot = caller.replay.slot_for(request.key) if caller.replay else None
        self._quota = QuotaWait(request, caller) if is_applied("quota_waits") else None
        self._holder = new_holder()
        self._held = ExitStack()
        if self._slot:
            caller.slots.append(self._slot)

    def prepare(self) -> Iterator[float]:
        """Yields the seconds to sleep until there is a `stored_reply`, or the request may be sent."""
        self._caller.raise_if_abandoned()
        yield from self._caller.wait_for_others(self._is_stored_or_ours_to_send)
        if self.stored_reply:
            return
        yield from self._wait_for_budget()
        yield from self.wait_for_quota()
        self._caller.add(self._call)
        self._caller.run_calls.add_in_flight(1)
        self._held.callback(self._caller.run_calls.add_in_flight, -1)
        pricing.start_loading()

    def wait_for_quota(self) -> Iterator[float]:
        if self._quota:
            yield from self._quota.acquire_permit(self._can_wait)

    def should_retry(self, error: Reply) -> bool:
        """If not, the exchange has ended."""
        self._call.problem = f"HTTP {error.status}: {error.body.decode(errors='replace')[:_LONGEST_ERROR]}"
        if self._quota and self._quota.should_retry(error):
            return True
        self._end()
        return False

    def release_permit(self) -> None:
        if self._quota:
            self._quota.release_permit()

    def finish(self, reply: Reply, is_whole: bool) -> None:
        """The caller has read the reply, or as much of it as it wanted."""
        call = self._call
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

    def ignore(self) -> None:
        """What came back is not the provider's answer: a mock's, or a redirect."""
        for caller in self._caller.and_outer():
            caller.calls[:] = [call for call in caller.calls if call is not self._call]
        self._end()

    @contextmanager
    def ending_on_failure(self) -> Iterator[None]:
        __tracebackhide__ = True
        try:
            yield
        except JudgeError as error:
            self._end()
            raise RequestStopped(error) from None
        except BaseException as error:
            self._call.problem = f"{type(error).__name__}: {error}"
            self._end()
            raise

    def _is_stored_or_ours_to_send(self) -> bool:
        replay, slot, ledger = self._caller.replay, self._slot, self._caller.run_calls.ledger
        if not (replay and slot) or self._load():
            return True
        if replay.writes and self._can_wait:
            if not ledger.reserve(slot.key, self._holder, _SECONDS_TO_SHARE):
                return False
            self._held.callback(ledger.release, slot.key, self._holder)
        if not self._load():  # it may have come since
            log.debug("Nothing is stored for %s", slot.key)
        return True

    def _load(self) -> bool:
        replay, slot, call = self._caller.replay, self._slot, self._call
        if not (replay and slot and replay.load(slot) and slot.reply):
            return False
        self.stored_reply = slot.reply
        self._caller.add(JudgeCall(call.model, call.prompt, slot.reply.text, 0, 0, 0.0, is_replayed=True))
        self._caller.run_calls.count(replayed=1, saved=slot.cost or 0)
        self._end()
        return True

    def _wait_for_budget(self) -> Iterator[float]:
        caller, request = self._caller, self._request
        if budget.limit() is None or caller.reservation:
            return
        vendor = pricing.vendor_of(request, caller.judge)
        # A gateway may have Ollama's paths, and only its first reply shows that it is something else.
        if vendor != pricing.FREE_VENDOR or request.model in caller.run_calls.budget.unpriced:
            may_have_a_price = bool(vendor or self._own_price(pricing.Usage(1, 1)))
            self._held.callback(caller.run_calls.budget.release, self._holder)
            size = len(request.body)
            yield from caller.wait_for_budget(self._holder, request.model, size, may_have_a_price, self._can_wait)

    def _own_price(self, usage: pricing.Usage) -> float | None:
        return self._caller.judge.own_price(usage) if self._caller.judge else None

    def _price(self, usage: pricing.Usage, model_in_the_reply: str | None) -> float | None:
        """The reply names the model behind an alias or an Azure deployment."""
        request = self._request
        vendor = pricing.vendor_of(request, self._caller.judge)
        return self._own_price(usage) or pricing.price_of(usage, vendor, model_in_the_reply, request.model)

    def _end(self) -> None:
        self.release_permit()
        if self._slot and self._slot.reply is None:
            self._slot.has_failed = True
        self._held.close()
