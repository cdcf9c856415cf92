"""The cache of results, in place of DeepEval's.

That knows a case by five of its fields and a metric by its name, so after most changes it returns the old pass. It is
also rewritten twice after every case, and forgets whatever the last run did not use. Here each result is one SQLite
row, under a fingerprint of the whole case, the metric's real configuration and code, and the hyperparameters.
"""

import dataclasses
import functools
import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from deepeval_ext.cache.keys import BatchKeys
from deepeval_ext.cache.store import Store
from deepeval_ext.live import manager, runs
from deepeval_ext.live.cleaning import cleaned
from deepeval_ext.live.context import Batch, Case, Measurement, current_case
from deepeval_ext.metrics.objects import put
from deepeval_ext.notices import tell_once
from deepeval_ext.patching import Kwargs, find
from deepeval_ext.stock import AnyMetric, MetricData

log = logging.getLogger(__name__)


class Cache(NamedTuple):
    """What one batch has of the cache."""

    store: Store
    keys: BatchKeys
    reads: bool
    writes: bool


@contextmanager
def opened(batch: Batch, classifiers: list[Any], reads: bool, writes: bool) -> Iterator[None]:
    where = batch.run.recorder.destination if batch.run else runs.destination(runs.project_folder())
    with closing(Store(where.home)) as store:
        if (reads or writes) and not where.read_only:
            hyperparameters = [batch.hyperparameters, _logged_hyperparameters(batch)]
            keys = BatchKeys(batch.metrics or [], classifiers, hyperparameters, reads)
            batch.cache = Cache(store, keys, reads, writes)
        yield


def switches_passed(passed: Callable[[str], Any], default_config: Any) -> tuple[bool, bool] | None:
    """`use_cache` and `write_cache`, if the caller of `evaluate` or `evals_iterator` set them."""
    if (config := passed("cache_config")) is not default_config and config:
        return config.use_cache, config.write_cache
    return (True, passed("write_cache")) if passed("use_cache") else None


def turn_on(executors_options: Kwargs) -> None:
    """Have DeepEval's executor ask for cached results, as under `deepeval test run -c`."""
    if config := executors_options.get("cache_config"):
        executors_options["cache_config"] = dataclasses.replace(config, use_cache=True)
    elif "use_cache" in executors_options:
        executors_options["use_cache"] = True


def _logged_hyperparameters(batch: Batch) -> Any:
    if not batch.run:
        return getattr(manager.global_test_run(), "hyperparameters", None)
    shared = batch.run.parent if batch.owns_run else batch.run
    if shared:
        runs.note_shared_fields(shared)
    return shared and shared.fields.get("hyperparameters")


class Entries:
    """One case's part of the cache. It is made before any metric has seen the case."""

    def __init__(self, cache: Cache, test_case: Any) -> None:
        self.cache = cache
        self._prefix = cache.keys.of_case(test_case)
        self.hits: dict[int, MetricData] = {}
        self._fresh: dict[str, Any] = {}

    def read(self, key: str | None, name: str) -> Any:
        if not (self._prefix and key):
            log.debug("%s missed the cache: %s no fingerprint", name, "it has" if self._prefix else "the case has")
            return None
        if (stored := self.cache.store.get(self._prefix + key)) is None:
            log.debug("%s missed the cache: nothing is stored for case %s and metric %s", name, self._prefix, key)
        return stored

    def add(self, key: str | None, value: Any) -> None:
        if self._prefix and key and self.cache.writes:
            self._fresh[self._prefix + key] = value

    def add_result(self, metric: AnyMetric, measurement: Measurement | None, result: MetricData) -> None:
        """A metric that asks a judge is always run again, on the judge's replies."""
        if result.error is None and not (measurement and measurement.may_have_asked):
            if not (key := self.cache.keys.of_metric(metric)) and self.cache.reads:
                tell_once(f"{type(metric).__name__} cannot be fingerprinted, so it is not cached")
            self.add(key, result)

    def flush(self, case: Case) -> None:
        """After the case was cleaned, when all its secrets are known."""
        fresh, self._fresh, self.hits = self._fresh, {}, {}
        self.cache.store.put({key: _as_stored(cleaned(value, case)) for key, value in fresh.items()})


def _as_stored(value: Any) -> Any:
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    return value.model_dump(by_alias=True, exclude_none=True, warnings=False)


class CachedCase:
    """What DeepEval takes for its own `CachedTestCase`. It asks for that before it has begun the case."""

    @property
    def cached_classifications(self) -> list[Any]:
        case, model = current_case(), find("CachedClassification", "test_run")
        entries: Entries | None = case.cache_entries if case else None
        stored = entries.read(entries.cache.keys.of_classifiers, "A classifier") if entries else None
        return [model.model_validate(entry) for entry in stored or ()]


@functools.cache
def blank_configuration() -> Any:
    """DeepEval still builds the entries of its own cache. None is read or written, so they all share one key."""
    return find("MetricConfiguration", "test_run.cache").model_construct()


def look_up(metric: AnyMetric, entries: Entries) -> MetricData | None:
    if (stored := entries.read(entries.cache.keys.of_metric(metric), type(metric).__name__)) is None:
        return None
    extra = stored.get("extra", {}) | {"cached": True}
    free = {key: 0 for key in ("evaluationCost", "inputTokenCount", "outputTokenCount") if key in stored}
    hit = entries.hits[id(metric)] = find("MetricData", "test_run").model_validate(stored | free | {"extra": extra})
    for name in ("score", "reason", "success"):  # so that they can be read off the user's object, as after measuring
        put(metric, name, getattr(hit, name))
    return entries.hits[id(metric)]
