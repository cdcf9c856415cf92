"""DeepEval's cache knows a case by five of its fields, and a metric by its name and a few attributes.

After most changes it returns the old pass. It is also rewritten twice after every case, forgets whatever the last
run did not use, and is deleted by `write_cache=False`. Here each result is one SQLite row, under a fingerprint of the
whole case, the metric's real configuration and code, and the hyperparameters.
"""

import copy
from collections.abc import Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

from deepeval_ext.cache.store import Store
from deepeval_ext.measuring.objects import put
from deepeval_ext.measuring.scopes import current_case, setting
from deepeval_ext.patches import _runs
from deepeval_ext.patches._cache_keys import BatchKeys
from deepeval_ext.patches._cases import is_conversation
from deepeval_ext.patching import Args, Kwargs, Patch, Seam, argument, find
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import case_to_json


class _Cache(NamedTuple):
    store: Store
    keys: BatchKeys
    writes: bool


class _Entries:
    """One case's part of the cache. DeepEval takes it for its own `CachedTestCase`."""

    def __init__(self, cache: _Cache, test_case: Any) -> None:
        self.cache = cache
        self.test_case = test_case
        self._prefix = cache.keys.of_case(test_case)
        self.secrets = Secrets()
        self.hits: dict[int, Any] = {}
        self.fresh: dict[str, Any] = {}

    def read(self, key: str | None) -> Any:
        return self.cache.store.get(self._prefix + key) if self._prefix and key else None

    def add(self, key: str | None, value: Any) -> None:
        if self._prefix and key and self.cache.writes:
            self.fresh[self._prefix + key] = value

    def flush(self) -> None:
        # The metadata goes along only so that a secret in it is masked where a reason quotes it.
        metadata = [vars(self.test_case).get(name) for name in ("metadata", "additional_metadata")]
        self.cache.store.put(case_to_json([self.fresh, metadata], self.secrets)[0])
        self.test_case, self.hits, self.fresh = None, {}, {}

    @property
    def cached_classifications(self) -> list[Any]:
        model = find("CachedClassification", "test_run")
        return [model.model_validate(entry) for entry in self.read(self.cache.keys.of_classifiers) or ()]


_hyperparameters: ContextVar[dict[str, Any] | None] = ContextVar("deepeval_ext.hyperparameters", default=None)
_cache: ContextVar[_Cache | None] = ContextVar("deepeval_ext.cache", default=None)
_entries: ContextVar[_Entries | None] = ContextVar("deepeval_ext.cache_entries", default=None)


def _evaluate(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval notes these only after the run, too late for any key."""
    __tracebackhide__ = True
    with setting(_hyperparameters, argument(wrapped, args, kwargs, "hyperparameters") or {}):
        return wrapped(*args, **kwargs)


@contextmanager
def _using_cache(wrapped: Any, args: Args, kwargs: Kwargs) -> Iterator[None]:
    __tracebackhide__ = True
    config, metrics, classifiers = (
        argument(wrapped, args, kwargs, n) for n in ("cache_config", "metrics", "classifiers")
    )
    reads = config.use_cache if config else argument(wrapped, args, kwargs, "use_cache")
    writes = config.write_cache if config else argument(wrapped, args, kwargs, "save_to_disk")
    plugin, cache = _runs.pytest_run(), None
    where = _runs.destination(plugin.directory if plugin else Path.cwd())
    with closing(Store(where.home)) as store:
        if (reads or writes) and not where.read_only:
            given = _hyperparameters.get()
            shared = vars(_runs.manager())["test_run"] if given is None or plugin else None
            keys = BatchKeys(metrics or [], classifiers or [], [given, shared and shared.hyperparameters], reads)
            cache = _Cache(store, keys, writes)
        with setting(_cache, cache), setting(_entries, None):
            yield


def _execute(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _using_cache(wrapped, args, kwargs):
        return wrapped(*args, **kwargs)


async def _a_execute(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    with _using_cache(wrapped, args, kwargs):
        return await wrapped(*args, **kwargs)


def _entries_of(test_case: Any) -> _Entries | None:
    """Made before any metric sees the case. As in DeepEval, conversations are not cached."""
    cache, entries = _cache.get(), _entries.get()
    if not entries or entries.test_case is not test_case:
        entries = _Entries(cache, test_case) if cache and not is_conversation(test_case) else None
        _entries.set(entries)
    return entries


def _open_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    api_case = wrapped(*args, **kwargs)
    if (entries := _entries_of(argument(wrapped, args, kwargs, "test_case"))) and (case := current_case()):
        entries.secrets = case.secrets
    return api_case


def _get_cached_test_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    return _entries_of(argument(wrapped, args, kwargs, "test_case"))


def _get_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, entries = (argument(wrapped, args, kwargs, name) for name in ("metric", "cached_test_case"))
    if not isinstance(entries, _Entries):
        return wrapped(*args, **kwargs)
    if (stored := entries.read(entries.cache.keys.of_metric(metric))) is None:
        return None
    extra = stored.get("extra", {}) | {"cached": True}
    free = {key: 0 for key in ("evaluationCost", "inputTokenCount", "outputTokenCount") if key in stored}
    data = entries.hits[id(metric)] = find("MetricData", "test_run").model_validate(stored | free | {"extra": extra})
    for name in ("score", "reason", "success"):  # so that they can be read off the user's object, as after measuring
        put(metric, name, getattr(data, name))
    return SimpleNamespace(metric_data=data)


def _create_metric_data(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    metric, entries, case = argument(wrapped, args, kwargs, "metric"), _entries.get(), current_case()
    if not entries or not case:
        return wrapped(*args, **kwargs)
    if id(metric) in entries.hits and id(metric) not in case.unreported:
        return entries.hits[id(metric)]
    data = wrapped(*args, **kwargs)
    if data.error is None:
        entries.add(entries.cache.keys.of_metric(metric), data)
    return data


def _cache_test_case(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> None:
    entries = _entries.get()
    if entries and entries.test_case is not None:
        stocks = argument(wrapped, args, kwargs, "new_cache_test_case")
        if classifications := getattr(stocks, "cached_classifications", None):
            entries.add(entries.cache.keys.of_classifiers, classifications)
        entries.flush()


def _deepcopy(wrapped: Any, _instance: Any, args: Args, kwargs: Kwargs) -> Any:
    """DeepEval copies each result for its own cache, which is no longer written; `extra` would make that slow."""
    return copy.copy(args[0]) if type(args[0]).__name__ == "MetricData" else wrapped(*args, **kwargs)


def _leave_stocks_files_alone(_wrapped: Any, _instance: Any, _args: Args, _kwargs: Kwargs) -> None:
    return None


PATCH = Patch(
    name="cache",
    purpose="The cache misses whenever the answer could differ, and keeps what a run did not use",
    seams=(
        Seam("evaluate", _evaluate, takes=("hyperparameters",)),
        Seam("execute_test_cases", _execute),
        Seam("a_execute_test_cases", _a_execute),
        Seam("create_api_test_case", _open_case, within="evaluate"),
        Seam("create_metric_data", _create_metric_data),
        Seam("deepcopy", _deepcopy, within="evaluate", optional=True),
        Seam("Cache.get_metric_data", _get_metric_data, takes=("metric", "cached_test_case"), within="test_run"),
        Seam("TestRunCacheManager.get_cached_test_case", _get_cached_test_case, takes=("test_case",)),
        Seam("TestRunCacheManager.cache_test_case", _cache_test_case, takes=("new_cache_test_case",)),
        Seam("TestRunCacheManager.wrap_up_cached_test_run", _leave_stocks_files_alone),
    ),
    needs=("extra",),
)
