"""Whether the cache is on."""

from dataclasses import dataclass

from deepeval_ext.live.context import Batch
from deepeval_ext.live.runs import lifecycle
from deepeval_ext.patching import Symbol, is_applied

SHOULD_USE_CACHE = Symbol("should_use_cache", "utils")


@dataclass
class CacheMode:
    """On a batch, what its caller asked for."""

    reads: bool | None = None
    writes: bool = True


def cache_mode(batch: Batch | None) -> CacheMode:
    """Nothing is written unless it is also read."""
    plugin = lifecycle.pytest_plugin()
    if not (is_applied("cache") and (plugin or batch) and lifecycle.current_run_calls().store):
        return CacheMode(False, False)
    asked = batch.state(CacheMode) if batch else CacheMode()
    reads = bool((SHOULD_USE_CACHE.value() if asked.reads is None else asked.reads) or (plugin and plugin.wants_cache))
    return CacheMode(reads, reads and asked.writes)
