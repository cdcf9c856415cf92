"""DeepEval takes any `TypeError` from a metric to mean that it lacks a private keyword, and calls it again.

A metric with a real fault runs, and bills, twice; its second answer counts; and in an async run the second error
escapes `ignore_errors`. Here the second call is made only if the error names one of those keywords: that step is in
`live/measuring/measurement.py`.
"""

from typing import Any

from deepeval_ext.patching import Call, Patch, Seam


async def _a_measure_one(call: Call) -> Any:
    __tracebackhide__ = True
    try:
        return await call.proceed()
    except Exception as error:
        if not call["ignore_errors"]:
            raise
        metric = call["metric"]
        metric.error, metric.success = str(error), False


PATCH = Patch(
    name="type_errors",
    purpose="A `TypeError` inside a metric is an error, not a reason to call it again",
    seams=(
        Seam("safe_a_measure", _a_measure_one, takes=("metric", "ignore_errors")),
        Seam("measure_metric_task", _a_measure_one, takes=("metric", "ignore_errors")),
    ),
    needs=("measurements",),
)
