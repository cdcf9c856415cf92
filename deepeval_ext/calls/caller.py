"""The code on whose behalf a judge's requests are sent: a measurement, or one call of a judge that the layer knows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from deepeval_ext.calls import budget
from deepeval_ext.calls.pricing import KnownJudge
from deepeval_ext.calls.replay import Replay, Slot
from deepeval_ext.calls.run_calls import RunCalls
from deepeval_ext.calls.tally import JudgeCall
from deepeval_ext.errors import JudgeError


class RequestStopped(BaseException):
    """Carries a `JudgeError` out of a hook, past a client that would take it for a network error and try again."""

    def __init__(self, error: JudgeError) -> None:
        self.error = error


class CaseView(Protocol):
    """What a caller needs to know of the case that it works for."""

    is_open: bool
    abandoned_for: BaseException | None


@dataclass(eq=False)
class Caller:
    run_calls: RunCalls
    outer: "Caller | None" = None
    """The caller that this one runs inside, which is credited with its calls too."""
    case: CaseView | None = None
    replay: Replay | None = None
    """None unless the cache is on."""
    judge: KnownJudge | None = None
    calls: list[JudgeCall] = field(default_factory=list)
    slots: list[Slot] = field(default_factory=list)
    """The place in the cache of each of its requests."""
    has_reserved_budget: bool = False
    """It has reserved a part of the budget itself, for a request that the hooks may not see."""
    has_given_up: bool = False
    """It was cancelled or timed out, though a thread of its may run on."""

    def and_outer(self) -> Iterator["Caller"]:
        yield self
        if self.outer:
            yield from self.outer.and_outer()

    def add(self, call: JudgeCall) -> None:
        for caller in self.and_outer():
            caller.calls.append(call)

    def bill(self, call: JudgeCall, request_size: int, is_whole: bool = True) -> None:
        """Count a request that the provider answered."""
        # A prompt that was blocked has no usage, and says nothing about the model's price.
        cost = 0 if call.input_tokens is None and not call.reply else call.cost
        self.run_calls.count(sent=1, cost=cost or 0, unpriced=cost is None)
        if not (self.case and self.case.is_open):
            self.run_calls.count(costOutsideCases=cost or 0)
        if budget.limit() is not None and (is_whole or cost):
            self.run_calls.budget.spend(call.model, request_size, cost)

    def end(self, error: BaseException | None) -> None:
        """Drop from the cache the replies that it refused."""
        self.has_given_up = not isinstance(error, Exception | None) or type(error).__name__ == "TimeoutError"
        if self.replay and error and not self.has_given_up:
            self.replay.discard_after_error(self.slots, error)
        if self.outer and self.outer.replay is self.replay:
            self.outer.slots += self.slots

    def raise_if_abandoned(self) -> None:
        if any(each.has_given_up for each in self.and_outer()) or (self.case and self.case.abandoned_for):
            raise JudgeError("The request was not sent, because its caller had stopped waiting for it.")


FindCaller = Callable[[], Caller | None]
