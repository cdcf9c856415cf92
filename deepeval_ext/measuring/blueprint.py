"""A metric's configuration at one moment, read once however many copies and results follow."""

from functools import cached_property
from typing import Any

from deepeval_ext.measuring.constructor import Slot, signature_of
from deepeval_ext.measuring.copier import Copier
from deepeval_ext.measuring.objects import ABSENT, is_value
from deepeval_ext.measuring.record import RUN_MODES, record_of
from deepeval_ext.results.secrets import Secrets, environment_secrets
from deepeval_ext.results.values import params_to_json


class Blueprint:
    def __init__(self, metric: Any) -> None:
        self.metric = metric
        self.record = record_of(metric)
        self.settings = self.record.configuration(metric)
        self.edited = frozenset(self.record.edited)
        self.assigned = frozenset(self.record.assigned)
        self.signature = signature_of(type(metric))
        self.secrets = Secrets()
        """Those among the params, once `params` has been read."""
        self.build = Copier(self).build

    @cached_property
    def params(self) -> dict[str, Any]:
        """The constructor arguments that were given or have since been changed, as JSON."""
        signature, call = self.signature, self.record.call
        params: dict[str, Any] = {}
        if call:
            for slot, value in call.as_given().items():
                if name := self.name_of(slot):
                    params[name] = value
                else:
                    params.setdefault(signature.star or "args", []).append(value)
        for name, default in (signature.named | dict.fromkeys(params)).items():
            if (value := self.attribute(name)) is not ABSENT and name not in RUN_MODES:
                was_given = not call and not (value is default or (is_value(value) and value == default))
                if was_given or self.is_edited(name):
                    params[name] = value
        self.secrets.learn(environment_secrets())
        return params_to_json(params, self.secrets)

    def name_of(self, slot: Slot) -> str | None:
        if isinstance(slot, str):
            return slot
        return self.signature.positional[slot] if slot < len(self.signature.positional) else None

    def attribute(self, parameter: str) -> Any:
        """The current value of a constructor argument."""
        if (alias := self.record.aliases.get(parameter)) and alias not in self.settings:
            return getattr(self.metric, alias, ABSENT)
        return self.settings.get(alias or parameter, ABSENT)

    def is_edited(self, parameter: str) -> bool:
        alias = self.record.aliases.get(parameter)
        if alias and alias not in self.settings:  # a property: any edit may have gone through it
            return bool(self.edited - RUN_MODES)
        return (alias or parameter) in self.edited
