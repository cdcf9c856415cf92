"""Copying a metric so that the copy measures as its author configured it. docs/metrics.md has the rules."""

from contextlib import suppress
from contextvars import ContextVar
from functools import cached_property
from types import MethodType
from typing import Any

from deepeval_ext.measuring.constructor import Replay, signature_of, split
from deepeval_ext.measuring.objects import attributes, clone, is_container, is_metric, is_value, parts, put
from deepeval_ext.measuring.record import OUTCOME, RESULTS, RUN_MODES, Record, record_of
from deepeval_ext.results.secrets import Secrets, environment_secrets
from deepeval_ext.results.values import params_to_json

Slot = int | str
_ABSENT: Any = object()

class_being_copied: ContextVar[type | None] = ContextVar("deepeval_ext.class_being_copied", default=None)


class Blueprint:
    """A metric's configuration at one moment. The work of reading it is done once, however many copies follow."""

    def __init__(self, metric: Any) -> None:
        self.metric = metric
        self.record = record_of(metric)
        self.settings = self.record.configuration(metric)
        self.edited = frozenset(self.record.edited)
        self.assigned = frozenset(self.record.assigned)
        self.secrets = Secrets()
        """Those among the params, once `params` has been read."""
        self._signature = signature_of(type(metric))
        self._inner: dict[int, Blueprint] = {}
        self._holds_metrics: dict[int, bool] = {}
        self._from_attributes: dict[Slot, Any] | None = None

    @cached_property
    def params(self) -> dict[str, Any]:
        """The constructor arguments that were given or have since been changed, as JSON."""
        signature, call = self._signature, self.record.call
        params: dict[str, Any] = {}
        if call:
            for slot, value in call.as_given().items():
                if name := self._name(slot):
                    params[name] = value
                else:
                    params.setdefault(signature.star or "args", []).append(value)
        for name, default in (signature.named | dict.fromkeys(params)).items():
            if (value := self._attribute(name)) is not _ABSENT and name not in RUN_MODES:
                was_given = not call and not (value is default or (is_value(value) and value == default))
                if was_given or self._is_edited(name):
                    params[name] = value
        self.secrets.learn(environment_secrets())
        return params_to_json(params, self.secrets)

    def build(self, copies: dict[int, Any] | None = None) -> Any:
        """A new copy. `copies` maps each metric met on the way to its copy, so that one held twice is copied once."""
        copies = {} if copies is None else copies
        copies[id(self.metric)] = self.metric  # until the copy exists, a metric that points back gets the original
        copy = self._replay(copies) if self.record.call else self._rebuild(copies)
        copies[id(self.metric)] = copy
        self._carry_over(copy, copies)
        Record(copy, self.record.call, origin=self)
        return copy

    def _replay(self, copies: dict[int, Any]) -> Any:
        """Call the constructor as it was called, but with those attributes that are better than the arguments."""
        if self._from_attributes is not None:
            return self._construct(self._from_attributes, copies)
        wanted = self._attributes_to_pass()
        # The first copy tests the choice: a constructor may refuse its own attribute, or convert it a second time.
        while wanted:
            try:
                copy = self._construct(wanted, copies)
            except Exception:
                wanted.popitem()
                continue
            accepted = {slot: value for slot, value in wanted.items() if self._took(copy, slot, value)}
            if len(accepted) == len(wanted):
                self._from_attributes = wanted
                return copy
            wanted = accepted
        self._from_attributes = {}
        return self._construct({}, copies)

    def _attributes_to_pass(self) -> dict[Slot, Any]:
        """Edits first, then what the constructor made of a default or a name, the likeliest to be refused last."""
        signature, given = self._signature, self.record.call.recorded if self.record.call else {}
        names = {self._name(slot) for slot in given}
        optional = signature.inherited if signature.takes_any_keyword else signature.named
        arguments: dict[Slot, Any] = {name: default for name, default in optional.items() if name not in names} | given
        edits, reused, loaded = {}, {}, {}
        for slot, argument in arguments.items():
            name = self._name(slot)
            value = self._attribute(name) if name else _ABSENT
            if not name or value is _ABSENT or value is argument or _is_bound_to(value, self.metric):
                continue
            is_object = not is_value(value) and not is_container(value)
            if self._is_edited(name):
                edits[slot] = value
            elif argument is None or (is_object and type(argument) is type(value) and not isinstance(argument, Replay)):
                reused[slot] = value
            elif is_object and is_value(argument):
                loaded[slot] = value
        return edits | reused | loaded

    def _took(self, copy: Any, slot: Slot, value: Any) -> bool:
        name = self._name(slot) or ""
        kept = attributes(copy).get(self.record.aliases.get(name, name), value)
        if kept is value or self._is_edited(name):
            return True
        if is_value(value):
            return bool(kept == value)
        argument = (
            self.record.call.recorded.get(slot, self._signature.inherited.get(name)) if self.record.call else None
        )
        return type(kept) is type(value) and (argument is None or not is_value(argument))

    def _construct(self, from_attributes: dict[Slot, Any], copies: dict[int, Any]) -> Any:
        call = self.record.call
        arguments = {}
        for slot, value in call.recorded.items() if call else ():
            if call and slot not in from_attributes:
                kept = {key: self._shared(original, copies) for key, original in call.kept.items()}
                arguments[slot] = iter(value) if isinstance(value, Replay) else self._own(value, copies, kept)
            else:
                arguments[slot] = None  # keeps the position
        for slot, value in from_attributes.items():
            is_leftover_proof = self._name(slot) in self.record.written - self.assigned
            arguments[slot] = self._own(value, copies) if is_leftover_proof else self._shared(value, copies)
        args, kwargs = split(arguments)
        token = class_being_copied.set(type(self.metric))
        try:
            return type(self.metric)(*args, **kwargs)
        finally:
            class_being_copied.reset(token)

    def _rebuild(self, copies: dict[int, Any]) -> Any:
        """With no record of the call: construct from the attributes if that gives them back, else copy each one."""
        signature = self._signature
        found: dict[Slot, Any] = {name: self._attribute(name) for name in signature.named}
        if not (signature.star or signature.takes_any_keyword or any(value is _ABSENT for value in found.values())):
            with suppress(Exception):
                copy = self._construct(found, copies)
                if all(self._took(copy, name, value) for name, value in found.items()):
                    made = attributes(copy)
                    for name, value in self.settings.items():
                        if name not in OUTCOME and (is_value(value) or name not in made):
                            put(copy, name, self._own(value, copies))
                    return copy
        copies[id(self.metric)] = copy = object.__new__(type(self.metric))
        for name, value in self.settings.items():
            put(copy, name, self._own(value, copies))
        return copy

    def _carry_over(self, copy: Any, copies: dict[int, Any]) -> None:
        for name in self.edited:
            value = self.settings.get(name, _ABSENT)
            if value is _ABSENT:
                vars(copy).pop(name, None)
            elif vars(copy).get(name, _ABSENT) is not value:
                is_users = name in self.assigned and name not in RESULTS and not _is_bound_to(value, self.metric)
                put(copy, name, self._shared(value, copies) if is_users else self._own(value, copies))
        # GEval asks its judge for these once; asking again for each copy would cost more and change the rubric.
        if "evaluation_steps" in self.record.written and _is_g_eval(self.metric):
            put(copy, "evaluation_steps", clone(self.metric.evaluation_steps))

    def _own(self, value: Any, copies: dict[int, Any], kept: dict[int, Any] | None = None) -> Any:
        """`value` with containers and metrics of the copy's own."""

        def swap(item: Any) -> Any:
            if _is_bound_to(item, self.metric):
                return MethodType(item.__func__, copies[id(self.metric)])
            if not is_metric(item):
                return item
            if id(item) not in copies:
                if id(item) not in self._inner:
                    self._inner[id(item)] = Blueprint(item)
                self._inner[id(item)].build(copies)
            return copies[id(item)]

        return clone(value, swap, kept)

    def _shared(self, value: Any, copies: dict[int, Any]) -> Any:
        """The very object, unless it is or holds a metric."""
        if id(value) not in self._holds_metrics:
            self._holds_metrics[id(value)] = any(map(is_metric, parts(value)))
        return self._own(value, copies) if self._holds_metrics[id(value)] else value

    def _name(self, slot: Slot) -> str | None:
        if isinstance(slot, str):
            return slot
        return self._signature.positional[slot] if slot < len(self._signature.positional) else None

    def _attribute(self, parameter: str) -> Any:
        """The current value of a constructor argument."""
        if (alias := self.record.aliases.get(parameter)) and alias not in self.settings:
            return getattr(self.metric, alias, _ABSENT)
        return self.settings.get(alias or parameter, _ABSENT)

    def _is_edited(self, parameter: str) -> bool:
        alias = self.record.aliases.get(parameter)
        if alias and alias not in self.settings:  # a property: any edit may have gone through it
            return bool(self.edited - RUN_MODES)
        return (alias or parameter) in self.edited


def _is_bound_to(value: Any, metric: Any) -> bool:
    return type(value) is MethodType and value.__self__ is metric


def _is_g_eval(metric: Any) -> bool:
    return any(
        cls.__name__.endswith("GEval") and cls.__module__.startswith("deepeval.") for cls in type(metric).__mro__
    )
