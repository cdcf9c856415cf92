"""A `break` or an exception in an `evals_iterator()` loop throws away what the app has answered and not been judged on.

In the default, async loop that is everything. Here the goldens end where the loop did, and DeepEval judges those.

The run is saved as interrupted. A second Ctrl-C stops the judging.
"""

import logging
from collections.abc import Callable, Generator
from functools import partial
from typing import Any

from deepeval_ext.live.cases.traces import CURRENT_TRACE, WRAPPER_NAME, wrapper_name
from deepeval_ext.patching import Call, Patch, Seam

log = logging.getLogger(__name__)


def _judging_on_close(is_worth_judging: Callable[[], bool], call: Call) -> Generator[Any, None, None]:
    goldens = list(call["goldens"])
    loop = call.proceed(goldens=goldens)
    for count, golden in enumerate(loop, 1):
        try:
            yield golden
        except GeneratorExit:
            del goldens[count:]
            try:
                if is_worth_judging():
                    next(loop, None)
            except Exception as error:  # which is saved with its case; a generator that is closing cannot raise
                log.debug("Judging what was left of a loop failed: %r", error)
            loop.close()
            raise


def _app_was_called() -> bool:
    """In a sync loop the earlier goldens have been judged, and the last one has only the span around its turn."""
    trace = CURRENT_TRACE.value.get()
    return bool(trace) and any(root.children or root.name != wrapper_name() for root in trace.root_spans)


PATCH = Patch(
    name="early_exit",
    purpose="A loop over `evals_iterator()` that ends early still judges what the app answered",
    seams=tuple(
        Seam(name, partial(_judging_on_close, is_worth_judging), takes=("goldens",), since="3.9.7")
        for name, is_worth_judging in [
            ("execute_agentic_test_cases_from_loop", _app_was_called),
            ("a_execute_agentic_test_cases_from_loop", lambda: True),
        ]
    ),
    uses=(CURRENT_TRACE, WRAPPER_NAME),
)
