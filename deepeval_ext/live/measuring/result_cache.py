"""The cache of whole results, for a metric whose author has given it a `cache_key`."""

import hashlib
import json
import logging
import pickle
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any

from deepeval_ext.calls import budget
from deepeval_ext.live.cleaning import cleaned
from deepeval_ext.live.context import LiveCase, Measurement
from deepeval_ext.live.measuring.cache_mode import cache_mode
from deepeval_ext.live.measuring.copies import configuration_behind
from deepeval_ext.live.measuring.extra import METRIC_DATA
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.metrics.configuration import RUN_MODES, Configuration
from deepeval_ext.metrics.findings import describe_metric
from deepeval_ext.metrics.objects import CONTAINERS, attributes, is_users_class, put
from deepeval_ext.notices import tell_once
from deepeval_ext.patching import applied
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import params_to_json
from deepeval_ext.results.writer import encode
from deepeval_ext.stock import ORIGIN, MetricData

log = logging.getLogger(__name__)

SECONDS_WORTH_TELLING = 1
_NOT_PART_OF_THE_CASE = {"_identifier", "_dataset_rank", "_dataset_alias", "_dataset_id", "_dataset_version", ORIGIN}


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
    store, key = lifecycle.current_account().store, _key(measurement)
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


def keep(result: MetricData, measurement: Measurement, case: LiveCase) -> None:
    if (key := measurement.state(CacheEntry).key_to_write) and result.error is None:
        case.state(_FreshResults)[key] = result


def store_those_kept(case: LiveCase) -> None:
    """Once the case has been cleaned, when all its secrets are known."""
    if (fresh := case.state(_FreshResults)) and (store := lifecycle.current_account().store):
        store.put({key: _as_stored(cleaned(result, case)) for key, result in fresh.items()})


def tell_if_slow_and_unseen(measurement: Measurement) -> None:
    """For a measurement that took `SECONDS_WORTH_TELLING`."""
    metric = measurement.metric
    if measurement.calls or measurement.outer:
        return
    slow = f"{type(metric).__name__} took a second or more, with no request to a model that the layer can see"
    if cache_mode(measurement.batch).reads and getattr(metric, "cache_key", None) is None:
        tell_once(f'{slow} and replay. To keep its results, give it a cache_key, such as "v1"')
    elif budget.limit() is not None and metric.evaluation_model:
        tell_once(f"{slow}. {budget.MAX_COST} does not limit what its judge costs")


def _as_stored(result: Any) -> bytes:
    return encode(result.model_dump(by_alias=True, exclude_none=True, warnings=False))


def _key(measurement: Measurement) -> str | None:
    """None for a case that holds something that cannot be pickled."""
    metric, test_case = measurement.metric, measurement.test_case
    fields = attributes(test_case) | (getattr(test_case, "__pydantic_private__", None) or {})
    parts = [
        [type(metric).__module__, type(metric).__qualname__, metric.cache_key, metric.threshold],  # type: ignore[attr-defined]
        *_settings(configuration_behind(metric)),
        applied(),  # some patches change scores
        {name: value for name, value in fields.items() if name not in _NOT_PART_OF_THE_CASE},
        test_case._get_images_mapping() if getattr(test_case, "multimodal", False) else None,
    ]
    with suppress(Exception):
        pickler = _KeyPickler(data := BytesIO(), protocol=5)
        pickler.fast = True  # so that equal values give equal bytes, whichever of them are one object
        pickler.dump(parts)
        return f"result {hashlib.sha256(data.getvalue()).hexdigest()}"
    return None


def _settings(configuration: Configuration) -> list[dict[str, Any]]:
    """A metric's arguments and edits. Less is masked than in `params`, where two values may look the same."""
    edits = {name: configuration.settings.get(name) for name in sorted(configuration.edited - RUN_MODES)}
    # A list that the user passed is shown in `params` as it was then, but the metric reads it as it is now.
    shared = {
        n: v for n, v in configuration.settings.items() if id(v) in configuration.shared_ids and type(v) in CONTAINERS
    }
    return [
        params_to_json(configuration.given_or_edited(), Secrets(), Strictness.DATA, describe_metric),
        params_to_json(shared, Secrets(), Strictness.DATA, describe_metric),
        params_to_json(edits, Secrets(), Strictness.DATA, _describe_edit),
    ]


def _describe_edit(value: Any) -> Any:
    return describe_metric(value) or (attributes(value) if is_users_class(type(value)) else None)


class _KeyPickler(pickle.Pickler):
    """Its bytes are only hashed, and never loaded."""

    def persistent_id(self, value: Any) -> Any:
        # A set's order differs from process to process, and every pydantic model has one.
        return sorted(value) if type(value) is set and all(type(item) is str for item in value) else None
