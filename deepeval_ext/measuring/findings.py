"""What a measurement found beyond its score: the content of `extra`."""

from collections.abc import Mapping, Sequence
from typing import Any

from deepeval_ext.measuring.blueprint import Blueprint
from deepeval_ext.measuring.objects import attributes, clone, metric_bases, put
from deepeval_ext.measuring.record import RESULTS, RUN_MODES, record_of
from deepeval_ext.measuring.usage import JudgeCall
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import to_json


class Findings:
    def __init__(self, metric: Any, before: dict[str, Any], calls: list[JudgeCall], failed: bool) -> None:
        self._metric = metric
        self._before = before
        self._calls = calls
        self._failed = failed
        self._data: tuple[dict[str, Any], dict[str, Any]] | None = None

    def snapshot(self, origin: Blueprint, secrets: Secrets) -> tuple[dict[str, Any], dict[str, Any]]:
        """The layer's keys and the metric's own, as JSON, as they were when this was first called."""
        if self._data is None:
            params = origin.params
            secrets.learn(origin.secrets.values)
            known = {
                "breakdown": getattr(self._metric, "score_breakdown", None),
                "evidence": self._evidence(),
                "judge": _present({"calls": len(self._calls), **_usage(self._calls)}) if self._calls else None,
            }
            own, converted = self._own(), {name: to_json(v, secrets) for name, v in _present(known).items()}
            self._data = _present({"params": params, **converted}), _as_object(to_json(own, secrets))
        return self._data

    def extra(self, origin: Blueprint, secrets: Secrets, passed: bool) -> dict[str, Any]:
        known, own = self.snapshot(origin, secrets)
        extra: dict[str, Any] = clone(known)  # params are shared by every copy
        if self._calls and not passed:
            exchanges = [_present({"prompt": c.prompt, "reply": c.reply, "problem": c.problem}) for c in self._calls]
            extra["judge"]["exchanges"] = to_json(exchanges, secrets)
        return extra | own

    def _own(self) -> Any:
        try:
            return getattr(self._metric, "extra", None)
        except Exception as error:  # a property that fails must not cost the result
            return {"extraError": f"{type(error).__name__}: {error}"}

    def _evidence(self) -> dict[str, Any] | None:
        """What a built-in metric stored on itself while it worked."""
        classes = type(self._metric).__mro__
        if not any(_is_built_in(cls) for cls in classes):
            return None
        return {name: value for name, value in attributes(self._metric).items() if self._is_evidence(name, value)}

    def _is_evidence(self, name: str, value: Any) -> bool:
        if value is None or name.startswith("_") or name in RESULTS or name in RUN_MODES:
            return False
        if name == "evaluation_steps" or self._before.get(name) is not value:
            return True
        # A metric that ran to its end rewrote all that it wrote before, though perhaps with the very same object.
        return not self._failed and not record_of(self._metric).is_configured(name)


def apply_usage(metric: Any, calls: Sequence[JudgeCall]) -> None:
    """Put the judge's name, tokens and cost where DeepEval looks for them."""
    if not calls:
        return
    if not metric.evaluation_model:
        put(metric, "evaluation_model", ", ".join(dict.fromkeys(call.model for call in calls)))
    native = getattr(metric, "using_native_model", False)
    for name, total in zip(("input_tokens", "output_tokens", "evaluation_cost"), _usage(calls).values(), strict=True):
        counted = (getattr(metric, name, None) or 0) if native else 0
        put(metric, name, None if total is None else total + counted)


def _usage(calls: Sequence[JudgeCall]) -> dict[str, Any]:
    # A request that got no reply used nothing; a reply whose price is unknown makes the total unknown.
    answered = [call for call in calls if call.input_tokens is not None or call.problem is None]
    columns: dict[str, list[Any]] = {
        "inputTokens": [call.input_tokens for call in answered],
        "outputTokens": [call.output_tokens for call in answered],
        "cost": [call.cost for call in answered],
    }
    return {name: sum(values) if values and None not in values else None for name, values in columns.items()}


def _is_built_in(cls: type) -> bool:
    return cls.__module__.startswith("deepeval.") and cls not in metric_bases and "measure" in vars(cls)


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: v for name, v in values.items() if v is not None and (type(v) is not dict or v)}


def _as_object(own: Any) -> dict[str, Any]:
    return dict(own) if isinstance(own, Mapping) else {} if own is None else {"value": own}
