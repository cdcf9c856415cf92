"""DeepEval takes any `TypeError` from a metric to mean that it lacks a private keyword, and calls it again.

A metric with a real fault runs, and bills, twice; its second answer counts; and in an async run the second error
escapes `ignore_errors`. Here the second call is made only if the error names one of those keywords.
"""

import re
import sys
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.context import Measurement
from deepeval_ext.live.measuring import measurement as measuring
from deepeval_ext.live.measuring.outcomes import CaseProgress
from deepeval_ext.patching import Call, Patch, Seam

_PRIVATE_KEYWORD = re.compile(r"\b(_show_indicator|_in_component|_log_metric_to_confident)\b|takes no keyword arg")


def _refuse_a_second_call(measurement: Measurement) -> None:
    __tracebackhide__ = True
    first = measurement.case.state(CaseProgress).unreported.get(id(measurement.metric)) if measurement.case else None
    handling = sys.exc_info()[1]
    if (
        first
        and first.error is handling
        and isinstance(handling, TypeError)
        and not _PRIVATE_KEYWORD.search(str(handling))
    ):
        raise handling


async def _a_measure_one(call: Call) -> Any:
    __tracebackhide__ = True
    try:
        return await call.proceed()
    except Exception as error:
        if not call["ignore_errors"]:
            raise
        metric = call["metric"]
        metric.error, metric.success = str(error), False


def _setup(undo: ExitStack) -> None:
    measuring.guards.append(_refuse_a_second_call)
    undo.callback(measuring.guards.remove, _refuse_a_second_call)


PATCH = Patch(
    name="type_errors",
    purpose="A `TypeError` inside a metric is an error, not a reason to call it again",
    seams=(
        Seam("safe_a_measure", _a_measure_one, takes=("metric", "ignore_errors")),
        Seam("measure_metric_task", _a_measure_one, takes=("metric", "ignore_errors")),
    ),
    setup=_setup,
    needs=("measurements",),
)
