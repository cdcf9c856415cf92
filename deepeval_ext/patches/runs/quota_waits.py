"""A 429 gets the client's few retries and is then an error, and a case's timeout runs on while its judge waits.

So a slow quota turns sound cases into errors. Here a judge's request waits for its quota (`calls/quota.py`), and the
run's timeouts stand still for as long as it does.
"""

from contextlib import ExitStack
from importlib import import_module
from typing import Any

from deepeval_ext.live.runs.lifecycle import current_run_calls
from deepeval_ext.patches.runs import _deadlines
from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam, Symbol, Unavailable, replace_attribute

_SETTINGS = Symbol("get_settings", "config.settings", since="3.9.7")
_SWITCH = "DEEPEVAL_DISABLE_TIMEOUTS"
"""The first releases with timeouts have no such setting."""


def _await_with_outer_deadline(call: Call) -> Any:
    if not call["timeout"] or getattr(_SETTINGS.value(), _SWITCH, False):
        return call.proceed()
    return _deadlines.wait_for(call.proceed(timeout=None), call["timeout"])


def _remaining_budget(call: Call) -> Any:
    """DeepEval's own model classes would refuse to start once the deadline that they were told of has passed."""
    return None if current_run_calls().seconds_held_back else call.proceed()


def _setup(undo: ExitStack) -> None:
    if _SETTINGS.is_in_this_release:
        if not hasattr(_SETTINGS.value(), _SWITCH):
            raise Unavailable(f"it has no setting {_SWITCH}")
        attempts = import_module("deepeval.models.retry_policy")  # which times a sync case, and a model's attempt
        replace_attribute(undo, attempts, "asyncio", OverridingProxy(attempts.asyncio, wait_for=_deadlines.wait_for))
        replace_attribute(undo, attempts, "threading", OverridingProxy(attempts.threading, Event=_deadlines.Event))


PATCH = Patch(
    name="quota_waits",
    purpose="A judge waits for its quota, and that does not use up a timeout",
    seams=(
        Seam("_await_with_outer_deadline", _await_with_outer_deadline, ("timeout",), within="evaluate", since="3.9.7"),
        Seam("_remaining_budget", _remaining_budget, within="models.retry_policy", since="3.9.7"),
    ),
    uses=(_SETTINGS,),
    setup=_setup,
    needs=("judge_calls",),
)
