"""Whether the cache is on."""

from dataclasses import dataclass
from typing import NamedTuple

from deepeval_ext.live.context import Batch
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.patching import Symbol, is_applied

SHOULD_USE_CACHE = Symbol("should_use_cache", "utils")


class CacheMode(NamedTuple):
    reads: bool
    writes: bool


@dataclass
class PassedCacheMode:
    """What the caller of `evaluate` or `evals_iterator` asked for, if anything."""

    mode: CacheMode | None = None


def cache_mode(batch: Batch | None) -> CacheMode:
    """Nothing is written unless it is also read."""
    plugin = lifecycle.pytest_plugin()
    if not (is_applied("cache") and (plugin or batch) and lifecycle.current_run_calls().store):
        return CacheMode(False, False)
    reads, writes = (batch and batch.state(PassedCacheMode).mode) or (bool(SHOULD_USE_CACHE.value()), True)
    reads = reads or bool(plugin and plugin.wants_cache)
    return CacheMode(reads, reads and writes)
