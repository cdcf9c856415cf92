"""A 429 gets the client's few retries and is then an error, and a case's timeout runs on while its judge waits.

So a slow quota turns sound cases into errors. Here a judge's request waits for its quota (`calls/quota.py`), and the
run's timeouts stand still for as long as it does.
"""

import asyncio
import sys
import threading
from contextlib import ExitStack
from typing import Any

from deepeval_ext.live.runs.lifecycle import current_run_calls
from deepeval_ext.patches.runs import _deadlines
from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam, Symbol, replace_attribute

_TIMES_AN_ASYNC_CASE = Symbol("_await_with_outer_deadline", "evaluate", since="3.9.7")
_TIMES_A_SYNC_CASE = Symbol("run_sync_with_timeout", "models.retry_policy", since="3.9.7")
"""Its module also times each attempt of DeepEval's own model classes."""


def _remaining_budget(call: Call) -> Any:
    """DeepEval's own model classes would refuse to start once the deadline that they were told of has passed."""
    return None if current_run_calls().seconds_held_back else call.proceed()


def _setup(undo: ExitStack) -> None:
    for function in filter(None, (_TIMES_AN_ASYNC_CASE.value, _TIMES_A_SYNC_CASE.value)):
        module = sys.modules[function.__module__]
        replace_attribute(undo, module, "asyncio", OverridingProxy(asyncio, wait_for=_deadlines.wait_for))
        replace_attribute(undo, module, "threading", OverridingProxy(threading, Event=_deadlines.Event))


PATCH = Patch(
    name="quota_waits",
    purpose="A judge waits for its quota, and that does not use up a timeout",
    seams=(Seam("_remaining_budget", _remaining_budget, within="models.retry_policy", since="3.9.7"),),
    uses=(_TIMES_AN_ASYNC_CASE, _TIMES_A_SYNC_CASE),
    setup=_setup,
    needs=("judge_calls",),
)
