"""Keeping DeepEval's own cache from being read or written.

It knows a case by five of its fields and a metric by its name, so after most changes it returns the old pass. It is
also rewritten twice after every case.
"""

import copy
import functools
from typing import Any

from deepeval_ext.live.measuring import outcomes
from deepeval_ext.patching import Call, Seam, Symbol, do_nothing, is_applied

CONFIGURATION = Symbol("MetricConfiguration", "test_run.cache")


def _create_metric_configuration(call: Call) -> Any:
    """A blank key while our cache is on. Otherwise DeepEval's, which raises for a `criteria` that is no string."""
    if is_applied("cache"):
        return _blank_configuration()
    return call.proceed(metric=outcomes.as_measured(call["metric"], None, None))


@functools.cache
def _blank_configuration() -> Any:
    return CONFIGURATION.value.model_construct()


def _deepcopy(call: Call) -> Any:
    """DeepEval copies each result for its entry, which `extra` would make slow."""
    return copy.copy(call["x"]) if type(call["x"]).__name__ == "MetricData" else call.proceed()


MAKE_KEY = Seam("Cache.create_metric_configuration", _create_metric_configuration, ("metric",), within="test_run")
SEAMS = (
    Seam("deepcopy", _deepcopy, takes=("x",), within="evaluate"),
    *(
        Seam(f"TestRunCacheManager.{name}", do_nothing, essential=True)
        for name in ("get_cached_test_case", "cache_test_case", "wrap_up_cached_test_run")
    ),
)
