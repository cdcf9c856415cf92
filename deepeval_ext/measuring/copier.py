"""Copying a metric so that the copy measures as its author configured it. docs/metrics.md has the rules."""

from contextlib import suppress
from contextvars import ContextVar
from copy import copy as shallow_copy
from types import MethodType
from typing import TYPE_CHECKING, Any

from deepeval_ext.measuring import objects
from deepeval_ext.measuring.constructor import Call, Replay, Slot, split
from deepeval_ext.measuring.objects import ABSENT, attributes, clone, is_container, is_metric, is_value, parts, put
from deepeval_ext.measuring.record import OUTCOME, RESULTS, RUN_MODES, Record

if TYPE_CHECKING:
    from deepeval_ext.measuring.blueprint import Blueprint

Copies = dict[int, Any]
"""Maps the ID of each metric met on the way to its copy, so that one that is held twice is copied once."""

class_being_copied: ContextVar[type | None] = ContextVar("deepeval_ext.class_being_copied", default=None)


class Copier:
    """The first copy is a trial, which settles how the rest are made."""

    def __init__(self, blueprint: "Blueprint") -> None:
        self._of = blueprint
        self._metric = blueprint.metric
        call = blueprint.record.call
        self._call = call if call and call.can_be_replayed else None
        self._inner: dict[int, Blueprint] = {}
        self._holds_metrics: dict[int, bool] = {}
        self._from_attributes: dict[Slot, Any] | None = None
        self._drifted: set[str] = set()

    def build(self, copies: Copies | None = None) -> Any:
        copies = {} if copies is None else copies
        copies[id(self._metric)] = self._metric  # until the copy exists, a metric that points back gets the original
        copy = None
        if self._call:
            with suppress(Exception):  # what the constructor read may be gone by now
                copy = self._replay(self._call, copies)
        if copy is None:
            self._call, copy = None, self._rebuild(copies)
        copies[id(self._metric)] = copy
        self._carry_over(copy, copies)
        Record(copy, self._of.record.call, origin=self._of)
        return copy

    def _replay(self, call: Call, copies: Copies) -> Any:
        """Call the constructor as it was called, but with those attributes that are better than the arguments."""
        if self._from_attributes is not None:
            return self._construct(call, self._from_attributes, copies)
        wanted = self._attributes_to_pass(call)
        while True:  # a constructor may refuse its own attribute, or convert it a second time
            try:
                copy = self._construct(call, wanted, copies)
            except Exception:
                if not wanted:
                    raise
                wanted.popitem()
                continue
            accepted = {slot: value for slot, value in wanted.items() if self._took(copy, call, slot, value)}
            if len(accepted) == len(wanted):
                break
            wanted = accepted
        self._drifted = self._find_drift(copy, call, wanted, copies)
        self._from_attributes = wanted
        return copy

    def _attributes_to_pass(self, call: Call) -> dict[Slot, Any]:
        """Edits first, then what the constructor made of a default or a name, the likeliest to be refused last."""
        signature, names = self._of.signature, set(map(self._of.name_of, call.recorded))
        optional = signature.inherited if signature.takes_any_keyword else signature.named
        defaults: dict[Slot, Any] = {name: default for name, default in optional.items() if name not in names}
        edits, reused, loaded = {}, {}, {}
        for slot, argument in (defaults | call.recorded).items():
            name = self._of.name_of(slot)
            value = self._of.attribute(name) if name else ABSENT
            if not name or value is ABSENT or value is argument or self._is_own_method(value):
                continue
            is_object = not is_value(value) and not is_container(value)
            if self._of.is_edited(name):
                edits[slot] = value
            elif argument is None or (is_object and type(argument) is type(value)):
                reused[slot] = value
            elif is_object and is_value(argument):
                loaded[slot] = value
        return edits | reused | loaded

    def _took(self, copy: Any, call: Call | None, slot: Slot, value: Any) -> bool:
        name = self._of.name_of(slot) or ""
        kept = attributes(copy).get(self._of.record.aliases.get(name, name), value)
        if kept is value or self._of.is_edited(name):
            return True
        if is_value(value):
            return bool(kept == value)
        argument = call.recorded.get(slot, self._of.signature.inherited.get(name)) if call else None
        return type(kept) is type(value) and (argument is None or not is_value(argument))

    def _find_drift(self, copy: Any, call: Call, passed: dict[Slot, Any], copies: Copies) -> set[str]:
        """The data that the constructor now derives differently: the environment or a reused config has changed."""
        if not (differing := self._differing(copy, self._of.settings)):
            return set()
        # Left out: what follows from an edit, and what is new in every instance, such as an ID or a scratch folder.
        unedited = {slot: v for slot, v in passed.items() if not self._of.is_edited(self._of.name_of(slot) or "")}
        plain = copy if len(unedited) == len(passed) else self._construct(call, unedited, dict(copies))
        if not (differing := differing & self._differing(plain, self._of.settings)):
            return set()
        return differing - self._differing(self._construct(call, unedited, dict(copies)), attributes(plain))

    def _differing(self, copy: Any, expected: dict[str, Any]) -> set[str]:
        live = attributes(self._metric)
        return {
            name
            for name, value in attributes(copy).items()
            if name in expected and name not in self._of.edited and name not in OUTCOME | RUN_MODES
            if value is not expected[name] and value is not live.get(name)
            if objects.is_data(value) and objects.is_data(expected[name]) and value != expected[name]
        }

    def _construct(self, call: Call | None, from_attributes: dict[Slot, Any], copies: Copies) -> Any:
        arguments = dict(call.recorded) if call else {}
        kept = {key: self._shared(original, copies) for key, original in call.kept.items()} if call else {}
        for slot, value in (arguments | from_attributes).items():
            if slot not in from_attributes:
                arguments[slot] = iter(value) if isinstance(value, Replay) else self._own(value, copies, kept)
            elif self._of.name_of(slot) in self._of.record.written - self._of.assigned:
                arguments[slot] = self._own(value, copies)  # measuring fills it, so copies must not share it
            else:
                arguments[slot] = self._shared(value, copies)
        args, kwargs = split(arguments)
        token = class_being_copied.set(type(self._metric))
        try:
            return type(self._metric)(*args, **kwargs)
        finally:
            class_being_copied.reset(token)

    def _rebuild(self, copies: Copies) -> Any:
        """With no call to replay: construct from the attributes if that gives them back, else copy each one."""
        signature, settings = self._of.signature, self._of.settings
        found: dict[Slot, Any] = {name: self._of.attribute(name) for name in signature.named}
        if not (signature.star or signature.takes_any_keyword or any(value is ABSENT for value in found.values())):
            with suppress(Exception):
                copy = self._construct(None, found, copies)
                if all(self._took(copy, None, name, value) for name, value in found.items()):
                    made = attributes(copy)
                    # Without a record, a list that differs may be a result. With one, it is known not to be.
                    is_setting = objects.is_data if self._of.record.call else is_value
                    for name, value in settings.items():
                        is_missing = name not in made or (made[name] is not value and is_setting(value))
                        if is_missing and name not in OUTCOME:
                            put(copy, name, self._own(value, copies))
                    return copy
        copies[id(self._metric)] = copy = object.__new__(type(self._metric))
        for name, value in settings.items():
            put(copy, name, self._own(value, copies))
        return copy

    def _carry_over(self, copy: Any, copies: Copies) -> None:
        for name in self._of.edited | self._drifted:
            value = self._of.settings.get(name, ABSENT)
            if value is ABSENT:
                vars(copy).pop(name, None)
            elif vars(copy).get(name, ABSENT) is not value:
                is_users = name in self._of.assigned and name not in RESULTS and not self._is_own_method(value)
                put(copy, name, self._shared(value, copies) if is_users else self._own(value, copies))
        # GEval asks its judge for these once; asking again for each copy would cost more and change the rubric.
        if "evaluation_steps" in self._of.record.written and _is_g_eval(self._metric):
            put(copy, "evaluation_steps", clone(self._metric.evaluation_steps))

    def _own(self, value: Any, copies: Copies, kept: dict[int, Any] | None = None) -> Any:
        """`value` with containers and metrics of the copy's own."""
        return clone(value, lambda item: self._counterpart(item, copies), kept)

    def _shared(self, value: Any, copies: Copies) -> Any:
        """The very object, unless it is or holds another metric."""
        return self._own(value, copies) if value is self._metric or self._has_metrics(value) else value

    def _counterpart(self, item: Any, copies: Copies) -> Any:
        if id(item) in copies:
            return copies[id(item)]
        if self._is_own_method(item):
            return MethodType(item.__func__, copies[id(self._metric)])
        if is_metric(item):
            if id(item) not in self._inner:
                self._inner[id(item)] = type(self._of)(item)
            return self._inner[id(item)].build(copies)
        if objects.is_users_object(item) and self._has_metrics(item):  # such as a metric paired with its weight
            copies[id(item)] = holder = shallow_copy(item)
            for name, value in attributes(item).items():
                put(holder, name, self._shared(value, copies))
            return holder
        return item

    def _has_metrics(self, value: Any) -> bool:
        if id(value) not in self._holds_metrics:
            found = parts(value, stop=[id(self._metric)], into_functions=False)
            self._holds_metrics[id(value)] = any(is_metric(part) and part is not self._metric for part in found)
        return self._holds_metrics[id(value)]

    def _is_own_method(self, value: Any) -> bool:
        return type(value) is MethodType and value.__self__ is self._metric


def _is_g_eval(metric: Any) -> bool:
    classes = type(metric).__mro__
    return any(cls.__name__.endswith("GEval") and cls.__module__.startswith("deepeval.") for cls in classes)
