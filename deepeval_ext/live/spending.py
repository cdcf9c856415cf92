"""Counting what a run spends on its judges, and holding it to `DEEPEVAL_EXT_MAX_COST`."""

import math
import os
from collections.abc import Callable

from deepeval_ext.live import runs
from deepeval_ext.live.context import current_asking
from deepeval_ext.metrics.errors import JudgeError
from deepeval_ext.notices import tell_once

MAX_COST = "DEEPEVAL_EXT_MAX_COST"
_SPENT = "spent"


class OverBudget(JudgeError):
    """The run has spent all that it may."""


def budget() -> float | None:
    if not (text := os.environ.get(MAX_COST, "").strip()):
        return None
    try:
        dollars = float(text)
    except ValueError:
        dollars = math.nan
    if not 0 <= dollars < math.inf:
        raise JudgeError(f"{MAX_COST} must be a number of US dollars, such as 2 or 0.50, not {text!r}.")
    return dollars


def check(judge: str, has_price: Callable[[], bool]) -> None:
    """Raise unless a request to this judge may start."""
    if (dollars := budget()) is None:
        return
    judging = runs.current_judging()
    if judge in judging.unpriced or not has_price():
        raise JudgeError(
            f"{MAX_COST} is set, but {judge} has no known price, so it was not asked. Unset the variable, or use a "
            "LangChainModel or one of DeepEval's own model classes with a model that has a listed price."
        )
    if (judging.ledger.get(_SPENT) or 0) >= dollars:
        problem = f"The run has spent the ${dollars:g} that {MAX_COST} allows"
        tell_once(f"{problem}, and sent no more requests")
        raise OverBudget(f"{problem}, so {judge} was not asked.")


def record(judge: str, cost: float | None) -> None:
    """Count a request that was answered."""
    judging = runs.current_judging()
    judging.count({"sent": 1, "cost": cost or 0, "unpriced": int(cost is None)})
    asking = current_asking()
    while asking:
        asking.costs.append(cost)
        asking = asking.outer
    if os.environ.get(MAX_COST):
        if cost is None:
            judging.unpriced.add(judge)
        else:
            judging.ledger.add(_SPENT, cost)
