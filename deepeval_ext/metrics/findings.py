"""What a measurement found beyond its score: the content of `extra`."""

from typing import Any

from deepeval_ext.metrics.configuration import RESULTS, RUN_MODES, Configuration
from deepeval_ext.metrics.objects import attributes, built_in_base_name, is_metric
from deepeval_ext.metrics.record import configuration_of, record_of
from deepeval_ext.results.credentials import Strictness
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.results.values import params_to_json, to_json
from deepeval_ext.stock import AnyMetric


class Findings:
    """Read off the metric and made JSON at once, before another case can change it."""

    def __init__(self, metric: AnyMetric, notes: dict[str, Any], secrets: Secrets) -> None:
        """`notes` are keys that the layer adds, such as `evidence`."""
        notes = _present({"breakdown": getattr(metric, "score_breakdown", None), **notes})
        own = _own_extra(metric)
        self.notes: dict[str, Any] = to_json(notes, secrets) if notes else {}
        own = {} if own is None else to_json(own, secrets)
        self.own: dict[str, Any] = own if isinstance(own, dict) else {"value": own}


def params_of(configuration: Configuration, secrets: Secrets) -> dict[str, Any]:
    """A metric's params as JSON. `secrets` learns those among them."""
    if configuration.params is None:
        configuration.secrets = Secrets(secrets)
        arguments = configuration.given_or_edited()
        configuration.params = params_to_json(arguments, configuration.secrets, Strictness.PARAMS, describe_metric)
    secrets.learn(configuration.secrets.values - secrets.values)
    secrets.random_in_params |= configuration.secrets.random_in_params
    return configuration.params


def describe_metric(value: Any) -> dict[str, Any] | None:
    if not is_metric(value):
        return None
    return _present({"metric": value.__name__, "params": configuration_of(value).given_or_edited()})


def evidence_of(metric: AnyMetric, before: dict[str, Any], failed: bool) -> dict[str, Any] | None:
    """What a built-in metric stored on itself while it worked. `before` are its attributes at the start."""
    if not built_in_base_name(type(metric)):
        return None

    def is_evidence(name: str, value: Any) -> bool:
        if value is None or name.startswith("_") or name in RESULTS or name in RUN_MODES:
            return False
        if name == "evaluation_steps" or before.get(name) is not value:
            return True
        # A metric that ran to its end rewrote all that it wrote before, though perhaps with the very same object.
        return not failed and name not in record_of(metric).configured

    return {name: value for name, value in attributes(metric).items() if is_evidence(name, value)}


def _own_extra(metric: AnyMetric) -> Any:
    try:
        extra = getattr(metric, "extra", None)
    except Exception as error:  # a property that fails must not cost the result
        return {"extraError": f"{type(error).__name__}: {error}"}
    return None if type(extra) is dict and not extra else extra


def _present(values: dict[str, Any]) -> dict[str, Any]:
    return {name: v for name, v in values.items() if v is not None and (type(v) is not dict or v)}
