"""A metric's configuration at one moment, read once however many copies and results follow."""

from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.metrics.constructor import Call, Signature
from deepeval_ext.metrics.objects import ABSENT, is_value
from deepeval_ext.results.secrets import Secrets
from deepeval_ext.stock import AnyMetric

VERDICT = frozenset({"success", "error", "skipped"})
"""Set by DeepEval's executors from outside the metric, and never part of a configuration."""
OUTCOME = VERDICT | {"score", "reason", "score_breakdown", "verbose_logs"}
RESULTS = OUTCOME | {"extra", "evaluation_cost", "evaluation_model", "input_tokens", "output_tokens"}
RUN_MODES = frozenset({"async_mode", "verbose_mode"})
"""Also set by the executors. They are copied, but say nothing about the answer."""


@dataclass(eq=False)
class Configuration:
    metric: AnyMetric
    signature: Signature
    call: Call | None
    """None if the metric was built before the import, unpickled or deep-copied."""
    aliases: dict[str, str]
    current: dict[str, Any]
    """Its attributes as they are, whoever set them, less its results."""
    settings: dict[str, Any]
    """Its attributes as they would be had it never measured."""
    edited: frozenset[str]
    """The attributes that were changed outside `__init__` and `measure`."""
    assigned: frozenset[str]
    """Those among them that were given an object of the user's, rather than changed in place."""
    params: dict[str, Any] | None = None
    """`arguments()` as JSON, once a result has needed them."""
    secrets: Secrets = field(default_factory=Secrets)
    """Those among the `params`."""

    def attribute(self, parameter: str, among: dict[str, Any]) -> Any:
        """The attribute that holds a constructor's argument, or `ABSENT`."""
        if (alias := self.aliases.get(parameter)) and alias not in among:
            return getattr(self.metric, alias, ABSENT)
        return among.get(alias or parameter, ABSENT)

    def is_edited(self, parameter: str) -> bool:
        alias = self.aliases.get(parameter)
        if alias and alias not in self.settings:  # a property: any edit may have gone through it
            return bool(self.edited - RUN_MODES)
        return (alias or parameter) in self.edited

    def arguments(self) -> dict[str, Any]:
        """The constructor arguments that were given or have since been changed, by name."""
        signature, call = self.signature, self.call
        given: dict[str, Any] = {}
        for slot in call.given if call else ():
            assert call
            if not (name := signature.name_of(slot)):
                given.setdefault(signature.star or "args", []).append(call.as_recorded(slot))
            elif slot in call.used_up and (items := self.attribute(name, self.settings)) is not ABSENT:
                given[name] = items
            else:
                given[name] = call.as_recorded(slot)
        for name, default in (signature.named | dict.fromkeys(given)).items():
            if (value := self.attribute(name, self.settings)) is not ABSENT and name not in RUN_MODES:
                is_default = value is default or (is_value(value) and is_value(default) and value == default)
                if self.is_edited(name) or not (call or is_default):
                    given[name] = value
        return given
