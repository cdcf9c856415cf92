"""A metric's configuration at one moment, read once however many copies and results follow."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from deepeval_ext.metrics.constructor import Arguments, signature_of
from deepeval_ext.metrics.objects import ABSENT, is_immutable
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
    arguments: Arguments | None
    """None if the metric was built before the import, unpickled or deep-copied."""
    aliases: dict[str, str]
    current: dict[str, Any]
    """Its attributes as they are, whoever set them, but with its results as they were before it measured."""
    settings: dict[str, Any]
    """Its attributes as they would be had it never measured."""
    edited: frozenset[str]
    """The attributes that were changed outside `__init__` and `measure`."""
    shared_ids: frozenset[int]
    """Of the objects that the user passed or assigned to it, which its copies share."""
    params: dict[str, Any] | None = None
    """`given_or_edited()` as JSON, once a result has needed it."""
    secrets: Secrets = field(default_factory=Secrets)
    """Those among the `params`."""

    def attribute_for(self, parameter: str) -> Any:
        """The value of the attribute that holds a constructor's argument, or `ABSENT`."""
        if (alias := self.aliases.get(parameter)) and alias not in self.current:
            return getattr(self.metric, alias, ABSENT)  # a property
        return self.current.get(alias or parameter, ABSENT)

    def given_or_edited(self) -> dict[str, Any]:
        """The constructor arguments that were given or have since been changed, by name."""
        signature, arguments = signature_of(type(self.metric)), self.arguments
        given: dict[str, Any] = {}
        for name, value in (arguments.values(self.current) | arguments.snapshots).items() if arguments else ():
            if name.startswith("*"):
                given.setdefault(signature.star or "args", []).append(value)
            else:
                given[name] = value
        for name, default in (dict.fromkeys(given) | signature.defaults).items():
            attribute = self.aliases.get(name, name)
            if attribute in self.settings and name not in RUN_MODES:
                value = self.settings[attribute]
                is_default = value is default or (is_immutable(value) and is_immutable(default) and value == default)
                is_lost = isinstance(given.get(name), Iterator) if arguments else not is_default
                if is_lost or attribute in self.edited:
                    given[name] = value
            elif name in self.aliases and self.edited - RUN_MODES:  # any edit may have gone through its property
                given[name] = self.attribute_for(name)
        return given
