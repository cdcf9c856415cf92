"""The cache of whole results, for a metric whose author has given it a `cache_key`."""

import hashlib
import json
import logging
import pickle
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from deepeval_ext.calls import budget
from deepeval_ext.live.cleaning import as_saved
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.measuring.cache_mode import cache_mode
from deepeval_ext.live.measuring.copies import original_configuration
from deepeval_ext.live.measuring.extra import METRIC_DATA
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.metrics.configuration import RUN_MODES, Configuration
from deepeval_ext.metrics.objects import CONTAINERS, attributes, is_metric, put
from deepeval_ext.notices import warn_once
from deepeval_ext.patching import applied
from deepeval_ext.results.writer import encode
from deepeval_ext.stock import ORIGIN, MetricData

log = logging.getLogger(__name__)

SECONDS_WORTH_A_WARNING = 1
_NOT_PART_OF_THE_CASE = {"_identifier", "_dataset_rank", "_dataset_alias", "_dataset_id", "_dataset_version", ORIGIN}
_digests: WeakKeyDictionary[Configuration, str] = WeakKeyDictionary()


@dataclass
class CacheEntry:
    """A measurement's place in the cache."""

    key_to_write: str | None = None
    stored: MetricData | None = None


class _FreshResults(dict[str, MetricData]):
    """By their keys, the results of a case that are stored when it ends."""


def load(measurement: Measurement, case: LiveCase) -> bool:
    """Whether the result is stored. If it is, the metric has its verdict, as after measuring."""
    metric = measurement.metric
    if not isinstance(getattr(metric, "cache_key", None), str | int) or not (mode := cache_mode(case.batch)).reads:
        return False
    store, key = lifecycle.current_run_calls().store, _key(measurement)
    if not (store and key and (entry := store.get(key))):
        log.debug("%s missed the cache: nothing is stored for %s", type(metric).__name__, key)
        measurement.state(CacheEntry).key_to_write = key if mode.writes else None
        return False
    fields = json.loads(entry)
    free = {name: 0 for name in ("evaluationCost", "inputTokenCount", "outputTokenCount") if name in fields}
    extra = {name: value for name, value in fields.get("extra", {}).items() if name != "judge"} | {"cached": True}
    result = measurement.state(CacheEntry).stored = METRIC_DATA.value.model_validate(fields | free | {"extra": extra})
    for name in ("score", "reason", "success"):
        put(metric, name, getattr(result, name))
    return True


def keep_for_storing(result: MetricData, measurement: Measurement, case: LiveCase) -> None:
    if (key := measurement.state(CacheEntry).key_to_write) and result.error is None:
        case.state(_FreshResults)[key] = result


def store_fresh_results(case: LiveCase) -> None:
    """Once the case has been cleaned, when all its secrets are known."""
    if (fresh := case.state(_FreshResults)) and (store := lifecycle.current_run_calls().store):
        store.put({key: _as_stored(as_saved(result, case)) for key, result in fresh.items()})


def warn_if_slow_without_requests(measurement: Measurement) -> None:
    """For a measurement that took `SECONDS_WORTH_A_WARNING`."""
    metric = measurement.metric
    if measurement.calls or measurement.outer:
        return
    slow = f"{type(metric).__name__} took a second or more, with no request to a model that the layer can see"
    if cache_mode(measurement.batch).reads and getattr(metric, "cache_key", None) is None:
        warn_once(f'{slow} and replay. To keep its results, give it a cache_key, such as "v1"')
    elif budget.limit() is not None and metric.evaluation_model:
        warn_once(f"{slow}. {budget.MAX_COST} does not limit what its judge costs")


def _as_stored(result: Any) -> bytes:
    return encode(result.model_dump(by_alias=True, exclude_none=True, warnings=False))


def _key(measurement: Measurement) -> str | None:
    """None if the metric's arguments or the case hold something that cannot be pickled."""
    metric, test_case = measurement.metric, measurement.test_case
    fields = attributes(test_case) | (getattr(test_case, "__pydantic_private__", None) or {})
    case = {name: value for name, value in fields.items() if name not in _NOT_PART_OF_THE_CASE}
    try:
        images = test_case._get_images_mapping() if getattr(test_case, "multimodal", False) else None
        # Some patches change scores.
        return f"result {_digest([metric, metric.cache_key, metric.threshold, applied(), case, images])}"  # type: ignore[attr-defined]
    except Exception:
        warn_once(
            f"{type(metric).__name__} has a cache_key, but its results are not kept: its arguments or its case hold "
            "something that cannot be pickled, such as a lambda or a client"
        )
        return None


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    pickler = _KeyPickler(SimpleNamespace(write=digest.update), protocol=5)
    pickler.fast = True  # so that equal values give equal bytes, whichever of them are one object
    pickler.dump(value)
    return digest.hexdigest()


def _digest_of_settings(configuration: Configuration) -> str:
    """Of a metric's arguments and edits themselves, since `params` can show two different values alike."""
    if configuration not in _digests:
        settings = configuration.settings
        edits = {name: settings.get(name) for name in sorted(configuration.edited - RUN_MODES)}
        # A list that the user passed is shown in `params` as it was then, but the metric reads it as it is now.
        passed = configuration.arguments.values(configuration.current) if configuration.arguments else {}
        shared = {name: value for name, value in passed.items() if type(value) in CONTAINERS}
        _digests[configuration] = _digest([configuration.given_or_edited(), edits, shared])
    return _digests[configuration]


class _KeyPickler(pickle.Pickler):
    """Its bytes are only hashed, and never loaded."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, type):  # pickle would refuse one that was defined in a function
            return f"{value.__module__}.{value.__qualname__}"
        if is_metric(value):
            return type(value), _digest_of_settings(original_configuration(value))
        # A set's order differs from process to process, and every pydantic model has one.
        return sorted(value) if type(value) in (set, frozenset) and all(type(item) is str for item in value) else None
