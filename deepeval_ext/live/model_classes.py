"""A call of one of DeepEval's own model classes, or of a hand-written one. `LangChainModel` sees to its own."""

from collections.abc import Callable
from typing import Any

from deepeval_ext.cache import replies
from deepeval_ext.cache.judges import digest
from deepeval_ext.cache.questions import is_schema
from deepeval_ext.live import asking, spending
from deepeval_ext.live.context import current_asking
from deepeval_ext.metrics.libraries import is_library
from deepeval_ext.metrics.objects import attributes, is_judge, judge_bases, per_class
from deepeval_ext.patching import Args, Kwargs
from deepeval_ext.stock import is_deepevals

METHODS = (
    *("generate", "generate_with_schema", "generate_raw_response"),
    *("a_generate", "a_generate_with_schema", "a_generate_raw_response"),
    *("generate_samples", "batch_generate"),
)


def call(function: Callable[..., Any], judge: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    question = _Call(function, judge, args, kwargs)
    return asking.ask(judge, question, lambda: question.count(question.send()))


async def a_call(function: Callable[..., Any], judge: Any, args: Args, kwargs: Kwargs) -> Any:
    __tracebackhide__ = True
    question = _Call(function, judge, args, kwargs)

    async def send() -> Any:
        __tracebackhide__ = True
        return question.count(await question.send())

    return await asking.a_ask(judge, question, send)


class _Call:
    def __init__(self, function: Callable[..., Any], judge: Any, args: Args, kwargs: Kwargs) -> None:
        self._function, self._judge, self._args, self._kwargs = function, judge, args, kwargs
        self._schema = next(filter(is_schema, (*args, *kwargs.values())), None)
        # DeepEval's metrics also take a cost from a hand-written judge. To a user's metric, a pair may be anything.
        self._is_priced = _is_native(type(judge)) or bool(self._schema and is_deepevals(self._schema))

    def parts(self) -> list[Any]:
        named = [part for pair in sorted(self._kwargs.items()) for part in pair]
        # The reply is kept as it was after validation, so a user's validators count too.
        validators = digest(self._schema) if self._schema and not is_library(self._schema) else None
        return [self._function.__name__.removeprefix("a_"), *self._args, *named, validators]

    def dump(self, reply: Any) -> Any:
        return replies.dump(reply, self._schema, self._is_priced)

    def load(self, data: Any) -> Any:
        return replies.load(data, self._schema)

    def send(self) -> Any:
        __tracebackhide__ = True
        spending.check(self._name(), self._has_price)
        return self._function(self._judge, *self._args, **self._kwargs)

    def count(self, reply: Any) -> Any:
        if (scope := current_asking()) and not scope.costs:  # or it asked another judge, which has counted
            spending.record(self._name(), replies.cost_of(reply) if self._is_priced else None)
        return reply

    def _name(self) -> str:
        name = attributes(self._judge).get("name")
        return type(self._judge).__name__ + (f"({name})" if isinstance(name, str) else "")

    def _has_price(self) -> bool:
        held = attributes(self._judge)
        if _is_native(type(self._judge)):  # older releases keep their prices elsewhere, and the first reply tells
            return all(
                getattr(held.get("model_data"), price, 0) is not None for price in ("input_price", "output_price")
            )
        asks_another = any(is_judge(value) and value is not self._judge for value in held.values())
        return asks_another or any(base.__name__ == "LangChainModel" for base in type(self._judge).__mro__)


@per_class
def _is_native(cls: type) -> bool:
    return any(is_deepevals(base) and base not in judge_bases for base in cls.__mro__)
