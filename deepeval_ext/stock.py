"""What the layer takes for granted about stock DeepEval's objects, without importing it."""

import re
from functools import cache
from typing import Any, Protocol

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

ORIGIN = "_deepeval_ext_origin"
"""On a test case that was restored from a run, the attribute with the keys that tie it to the saved case."""


def is_deepevals(definition: Any, package: str = "") -> bool:
    """Whether a class, a function or a module's name is DeepEval's, and from this `package` of it if one is given."""
    module = definition if isinstance(definition, str) else getattr(definition, "__module__", "")
    return f"{module}.".startswith(f"deepeval.{package}." if package else "deepeval.")


def release_number(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)[:3]))


@cache
def installed_release() -> tuple[int, ...]:
    from importlib import metadata  # slow to load, and `import deepeval_ext` alone has no use for it

    return release_number(metadata.version("deepeval"))


class AnyMetric(Protocol):
    """An instance of `BaseMetric` or of one of its siblings."""

    threshold: float | None
    score: float | None
    success: bool | None
    error: str | None
    skipped: bool
    async_mode: bool
    evaluation_model: object

    def measure(self, test_case: Any, *args: Any, **kwargs: Any) -> object: ...


class MetricData(Protocol):
    """One result, as DeepEval holds it."""

    name: str
    score: float | None
    success: bool | None
    error: str | None
    evaluation_cost: float | None
    extra: dict[str, Any] | None


class ApiCase(Protocol):
    """A case with its results, as DeepEval holds it: an `LLMApiTestCase` or a `ConversationalApiTestCase`."""

    name: str
    success: bool | None
    metrics_data: list[MetricData] | None

    def update_metric_data(self, result: MetricData, /) -> None: ...
    def model_copy(self, *, update: dict[str, Any]) -> "ApiCase": ...
    def model_dump(self, **options: Any) -> dict[str, Any]: ...
