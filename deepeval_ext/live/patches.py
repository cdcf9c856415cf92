"""The patches that switch on the steps of the wrappers in hooks/."""

from deepeval_ext.live.cases import saving, traces
from deepeval_ext.live.hooks import batches, cases, endings, stock_cache
from deepeval_ext.live.measuring import cache_mode, extra, instrument, own_models
from deepeval_ext.live.runs import destinations, manager
from deepeval_ext.patching import Patch

PATCHES = (
    Patch(
        name="measurements",
        purpose="A result is its own case's; a measurement that raised or never ended is an error",
        seams=(
            batches.EVALUATE,
            batches.ASSERT_TEST,
            batches.EVALS_ITERATOR,
            *batches.EXECUTORS,
            cases.OPEN_TRACE,
            cases.OPEN_CASE,
            cases.LIST_SPAN,
            cases.MAKE_RESULT,
            cases.HAND_IN,
            stock_cache.MAKE_KEY,
        ),
        uses=(*instrument.BASES, *instrument.METHODS),
        setup=instrument.watch_metrics,
        required=True,
    ),
    Patch(
        name="extra",
        purpose="Every metric result has `extra`: its params, its working and the metric's own data",
        seams=(cases.MAKE_RESULT, *endings.UPLOADING),
        uses=(extra.METRIC_DATA,),
        setup=extra.add_the_field,
        needs=("measurements",),
        required=True,
    ),
    Patch(
        name="recording",
        purpose="Every runner saves one enriched file per run, through a journal that survives a crash",
        seams=(batches.EVALUATE, batches.ASSERT_TEST, cases.MAKE_LABEL, cases.HAND_IN, *endings.SAVING),
        uses=(*manager.SYMBOLS, *destinations.SYMBOLS, *traces.SYMBOLS, *saving.SYMBOLS),
        setup=manager.isolate,
        needs=("measurements",),
        required=True,
    ),
    Patch(
        name="judge_calls",
        purpose="The requests of every judge are counted, held to a budget and, with the cache on, replayed",
        seams=(cases.HAND_IN, *own_models.CLASSIFIER_SEAMS),
        uses=own_models.BASES,
        setup=own_models.watch_requests,
        needs=("measurements",),
    ),
    Patch(
        name="cache",
        purpose="The cache holds a judge's replies, and a result only under a key that its metric declares",
        seams=(cases.MAKE_RESULT, cases.HAND_IN, *stock_cache.SEAMS),
        uses=(cache_mode.SHOULD_USE_CACHE, stock_cache.CONFIGURATION, extra.METRIC_DATA),
        needs=("extra",),
    ),
    Patch(
        name="agent_answers",
        purpose="A LangGraph agent is judged on its final answer, not on its whole state",
        seams=(cases.OPEN_TRACE,),
        needs=("measurements", "observed_calls"),
    ),
)
