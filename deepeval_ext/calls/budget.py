"""Holding a run to `DEEPEVAL_EXT_MAX_COST`.

A request's cost is known only from its reply, so each reserves a generous guess while it is in flight. The first
request to a model goes alone, and so do the last ones before the limit.
"""

import math
import os
from typing import NamedTuple

from deepeval_ext.calls.ledger import Ledger
from deepeval_ext.errors import JudgeError
from deepeval_ext.notices import warn_once

MAX_COST = "DEEPEVAL_EXT_MAX_COST"
_TOPIC = "cost"
_MARGIN = 5
"""A reply may be several times as long as any before it."""
_SECONDS_RESERVED = 120


class _CostliestCall(NamedTuple):
    cost: float
    request_size: int


def limit() -> float | None:
    if not (text := os.environ.get(MAX_COST, "").strip()):
        return None
    try:
        dollars = float(text)
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise JudgeError(f"{MAX_COST} must be a number of US dollars, such as 2 or 0.50, not {text!r}.")
    return dollars


class Budget:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._costliest: dict[str, _CostliestCall] = {}
        self.unpriced: set[str] = set()
        """The models whose replies turned out to have no price."""

    def reserve(self, holder: str, model: str, request_size: int, may_have_a_price: bool) -> bool:
        """False while the requests in flight may use up what is left. Raises if no wait can help."""
        if (max_cost := limit()) is None:
            return True
        if model in self.unpriced or not may_have_a_price:
            raise JudgeError(
                f"{MAX_COST} is set, but {model} has no known price, so it was not asked. "
                "Unset the variable, or use a model that has a listed price."
            )
        if self._ledger.added(_TOPIC) >= max_cost:
            problem = f"The run has spent the ${max_cost:g} that {MAX_COST} allows"
            warn_once(f"{problem}, and sent no more requests")
            raise JudgeError(f"{problem}, so {model} was not asked.")
        costliest = self._costliest.get(model)
        guess = _MARGIN * costliest.cost * max(1, request_size / costliest.request_size) if costliest else max_cost
        return self._ledger.reserve(_TOPIC, holder, _SECONDS_RESERVED, amount=guess, limit=max_cost)

    def release(self, holder: str) -> None:
        self._ledger.release(_TOPIC, holder)

    def spend(self, model: str, request_size: int, cost: float | None) -> None:
        if cost is None:
            self.unpriced.add(model)
        elif cost:
            self._ledger.add(_TOPIC, cost)
            call = _CostliestCall(cost, max(1, request_size))
            self._costliest[model] = max(call, self._costliest.get(model, call))
