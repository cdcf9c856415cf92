"""The Synthesizer and the simulator take fewer kinds of judge than the metrics do, and do not say what they spent.

A judge that returns JSON text or `(reply, cost)` raises `AttributeError`, some goldens are kept for `save_as` twice or
not at all, and a sync simulator raises in a notebook. Here none of that happens, and each ends by giving its cost.
"""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from deepeval_ext.calls.tally import JudgeCall, closing_line
from deepeval_ext.live.measuring import judges
from deepeval_ext.patching import Call, OverridingProxy, Patch, Seam, Symbol
from deepeval_ext.patching.twins import twin_seams
from deepeval_ext.threads import as_async, run_coroutine_inline, running_loop

_INITIALIZE_MODEL = Symbol("initialize_model", "metrics.utils")
_LOAD_JSON = Symbol("trimAndLoadJson", "metrics.utils")
_GET_LOOP = Symbol("get_or_create_event_loop", "utils")

_calls: ContextVar[list[JudgeCall] | None] = ContextVar("deepeval_ext_generating", default=None)
"""Those of the method that the user called, which may call others."""


def _for_one_question(judge: Any) -> Any:
    """Only the judge's own calls are counted, and not the app's, which a simulator makes in between."""

    async def ask(generate: Callable[..., Awaitable[Any]], *args: Any, **kwargs: Any) -> Any:
        with judges.fresh_calls() as caller:
            try:
                return _as_expected(await generate(*args, **kwargs), judge, kwargs.get("schema"))
            finally:
                if (calls := _calls.get()) is not None:
                    calls += caller.calls

    def generate(*args: Any, **kwargs: Any) -> Any:
        return run_coroutine_inline(ask(as_async(judge.generate), *args, **kwargs))

    return OverridingProxy(judge, generate=generate, a_generate=partial(ask, judge.a_generate))


def _as_expected(answer: Any, judge: Any, schema: Any) -> Any:
    """With a cost that can be added up from DeepEval's own classes, and alone and parsed from any other."""
    reply, cost = answer if isinstance(answer, tuple) else (answer, None)
    _, is_native = _INITIALIZE_MODEL.value(judge)
    if is_native:
        return reply, cost or 0.0
    if not (schema and isinstance(reply, str)):
        return reply
    try:
        return schema.model_validate(_LOAD_JSON.value(reply))
    except ValueError:
        if list(schema.model_fields) != ["response"]:
            raise
        return schema(response=reply)  # the prompt asks for plain text


def _ask_the_given_judge(call: Call) -> Any:
    return call.proceed(model=_for_one_question(call["model"]))


def _ask_its_own_judge(attribute: str, call: Call) -> Any:
    judge = _for_one_question(getattr(call.instance, attribute))
    return call.proceed_with_self(OverridingProxy(call.instance, **{attribute: judge}))


@contextmanager
def _telling_the_cost() -> Iterator[None]:
    calls: list[JudgeCall] = []
    _calls.set(calls)
    try:
        yield
    finally:
        _calls.set(None)
        costs = [call.cost for call in calls if call.is_answered]
        if line := closing_line({"sent": len(costs), "unpriced": costs.count(None), "cost": sum(filter(None, costs))}):
            print(f"deepeval-ext: {line}")


async def _synthesize(store: str, call: Call) -> Any:
    __tracebackhide__ = True
    if _calls.get() is not None:
        return await call.proceed()
    with _telling_the_cost():
        goldens = await call.proceed()
    each_once = {id(golden): golden for golden in (*getattr(call.instance, store), *goldens)}
    setattr(call.instance, store, list(each_once.values()))
    return goldens


def _simulate(call: Call) -> Any:
    __tracebackhide__ = True
    if running_loop():
        with suppress(ValueError):  # not every kind of loop can be nested, and sync callbacks may not need it
            _GET_LOOP.value()  # which lets the simulator's `asyncio.run` work inside this one
    with _telling_the_cost():
        return call.proceed()


def _seams() -> Iterator[Seam]:
    synthesizer: dict[str, Any] = {"within": "synthesizer.synthesizer", "deferred": True}
    contexts: dict[str, Any] = synthesizer | {"within": "synthesizer.chunking.context_generator"}
    simulator: dict[str, Any] = {"within": "simulator.conversation_simulator", "deferred": True, "since": "3.9.7"}
    for prefix in ("", "a_"):
        yield Seam(f"Synthesizer._{prefix}generate_schema", _ask_the_given_judge, ("model",), **synthesizer)
        yield Seam(f"Synthesizer._{prefix}generate", partial(_ask_its_own_judge, "model"), **synthesizer)
        yield Seam(f"ContextGenerator.{prefix}evaluate_chunk", partial(_ask_its_own_judge, "model"), **contexts)
        yield Seam(
            f"ConversationSimulator.{prefix}generate_schema",
            partial(_ask_its_own_judge, "simulator_model"),
            **simulator,
        )
    yield Seam("ConversationSimulator.simulate", _simulate, **simulator)
    for kind in ("goldens", "conversational_goldens"):
        for source in ("docs", "contexts", "scratch", "goldens"):
            since = "3.9.7" if kind != "goldens" else "2.9.7" if source == "goldens" else "0"
            wrapper = partial(_synthesize, f"synthetic_{kind}")
            yield from twin_seams(f"Synthesizer.generate_{kind}_from_{source}", wrapper, since=since, **synthesizer)


PATCH = Patch(
    name="generator_calls",
    purpose="The Synthesizer and the simulator take any judge, keep each golden once, and say what they spent",
    seams=tuple(_seams()),
    uses=(_INITIALIZE_MODEL, _LOAD_JSON, _GET_LOOP),
)
