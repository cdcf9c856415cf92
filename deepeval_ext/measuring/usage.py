"""The calls that a judge made, credited to whichever metrics are measuring."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class JudgeCall:
    """One request to a judge. What is not known is None, never zero."""

    model: str
    prompt: str
    reply: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    problem: str | None = None
    """Why the reply could not be used."""


_ledgers: ContextVar[tuple[list[JudgeCall], ...]] = ContextVar("deepeval_ext.ledgers", default=())


def report(call: JudgeCall) -> None:
    """Credit a call to the metric that is measuring, and to the metrics that hold it."""
    for ledger in _ledgers.get():
        ledger.append(call)


@contextmanager
def collecting(ledger: list[JudgeCall]) -> Iterator[None]:
    """Append to `ledger` each call that is reported from this context."""
    token = _ledgers.set((*(outer for outer in _ledgers.get() if outer is not ledger), ledger))
    try:
        yield
    finally:
        _ledgers.reset(token)
