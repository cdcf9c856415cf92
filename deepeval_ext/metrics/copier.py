"""Copying a metric so that the copy measures as its author configured it. docs/metrics.md has the rules."""

import logging
from contextlib import suppress
from copy import copy as shallow_copy
from types import MethodType
from typing import Any

from deepeval_ext.metrics import objects
from deepeval_ext.metrics.building import construct_copy
from deepeval_ext.metrics.configuration import OUTCOME, RESULTS, Configuration
from deepeval_ext.metrics.constructor import Call, Slot
from deepeval_ext.metrics.conversion import is_alike, is_drawn_from, is_reordered
from deepeval_ext.metrics.objects import ABSENT, SCALARS, attributes, clone, is_metric, parts, put
from deepeval_ext.metrics.record import Record, configuration_of

log = logging.getLogger(__name__)

Copies = dict[int, Any]
"""Maps the ID of each metric met on the way to its copy, so that one that is held twice is copied once."""


class Copier:
    """Makes any number of copies of one configuration. The first settles how the rest are made."""

    def __init__(self, configuration: Configuration, is_inner: bool = False) -> None:
        self.configuration = configuration
        self._metric = configuration.metric
        self._call = configuration.call or Call((), {})
        self._inner: dict[int, Copier] = {}
        self._holds_metrics: dict[int, tuple[bool, Any]] = {}
        self._from_attributes: dict[Slot, Any] | None = None
        self._to_restore: set[str] = set()
        # Stock never builds an inner metric again, so neither is what it loads loaded again here.
        self._can_construct = not is_inner or any(map(self._refers_to_the_original, configuration.current.values()))

    def copy(self, copies: Copies | None = None) -> Any:
        copies = {} if copies is None else copies
        copies[id(self._metric)] = self._metric  # until the copy exists, a metric that points back gets the original
        duplicate = None
        if self._can_construct:
            try:
                known = self._from_attributes
                duplicate = self._construct_first(copies) if known is None else self._construct(known, copies)
            except Exception as error:
                log.debug("%s is copied attribute by attribute: %r", type(self._metric).__name__, error)
                self._can_construct = False
        if duplicate is None:
            duplicate = self._copy_attributes(copies)
        Record(duplicate, self.configuration.call, origin=self.configuration)
        return duplicate

    def _construct_first(self, copies: Copies) -> Any:
        """Stock's way: each argument gets its attribute. One that does not suit gets what was first passed."""
        call, wanted = self._call, self._attributes_to_pass()
        passed = {slot: value for slot, value in wanted.items() if call.unfit.get(slot, ABSENT) is not value}
        try:
            duplicate = self._construct(passed, copies)
        except Exception:
            passed, duplicate = self._leave_out_the_refused(passed, copies)
        if converted := {slot for slot, value in passed.items() if self._is_converted(duplicate, slot, value)}:
            passed = {slot: value for slot, value in passed.items() if slot not in converted}
            duplicate = self._construct(passed, copies)
        call.unfit = {slot: wanted[slot] for slot in wanted.keys() - passed.keys()}
        log.debug(
            "%s is copied through its constructor, with its attributes for %s and the first values for %s",
            *(type(self._metric).__name__, list(passed), list(call.given.keys() - passed.keys())),
        )
        self._from_attributes, self._to_restore = passed, self._what_the_constructor_misses(duplicate, wanted)
        return self._carry_over(duplicate, copies)

    def _attributes_to_pass(self) -> dict[Slot, Any]:
        signature, given = self.configuration.signature, self._call.given
        names = set(map(signature.name_of, given))
        optional = signature.inherited if signature.takes_any_keyword else signature.named
        first: dict[Slot, Any] = {name: default for name, default in optional.items() if name not in names}
        found = {slot: self._attribute(slot) for slot in first | given}
        return {
            slot: value
            for slot, value in found.items()
            if value is not ABSENT and value is not first.get(slot, ABSENT) and not self._refers_to_the_original(value)
        }

    def _attribute(self, slot: Slot) -> Any:
        name = self.configuration.signature.name_of(slot)
        return self.configuration.attribute(name, self.configuration.current) if name else ABSENT

    def _attribute_name(self, slot: Slot) -> str:
        name = self.configuration.signature.name_of(slot) or ""
        return self.configuration.aliases.get(name, name)

    def _leave_out_the_refused(self, wanted: dict[Slot, Any], copies: Copies) -> tuple[dict[Slot, Any], Any]:
        given = self._call.given
        passed = {slot: v for slot, v in wanted.items() if v is given.get(slot, ABSENT) or slot in self._call.used_up}
        duplicate = None
        for slot in [slot for slot in wanted if slot not in passed]:
            try:
                duplicate = self._construct(passed | {slot: wanted[slot]}, copies)
            except Exception:
                continue
            passed[slot] = wanted[slot]
        return passed, self._construct(passed, copies) if duplicate is None else duplicate

    def _is_converted(self, duplicate: Any, slot: Slot, handed: Any) -> bool:
        kept, first = attributes(duplicate).get(self._attribute_name(slot), handed), self._call.given.get(slot, ABSENT)
        if handed is first or self._has_metrics(handed) or is_alike(kept, handed):
            return False
        return not is_reordered(kept, handed) or is_reordered(first, handed)

    def _what_the_constructor_misses(self, duplicate: Any, wanted: dict[Slot, Any]) -> set[str]:
        """The attributes that each copy is given afterwards."""
        current, made = self.configuration.current, attributes(duplicate)
        arguments = {name for name in map(self._attribute_name, wanted) if name in current}
        missed = {n for n in arguments if not (self._has_metrics(current[n]) or is_alike(made.get(n), current[n]))}
        edits = set(self.configuration.edited) - {n for n in arguments if n not in self.configuration.assigned}
        if self.configuration.call:
            return missed | edits | self._samples()
        # With no call on record, nothing tells an edit from what the constructor made, nor a default from an argument.
        signature = self.configuration.signature
        is_whole = not (signature.star or signature.takes_any_keyword)
        is_whole &= all(self._attribute(name) is not ABSENT for name in signature.named)
        unknown = {n: v for n, v in current.items() if n not in OUTCOME and not self._refers_to_the_original(v)}
        return missed | edits | {n for n, v in unknown.items() if not is_whole or n not in made or objects.is_value(v)}

    def _samples(self) -> set[str]:
        """The attributes that the constructor may have drawn at random from an argument that is passed again."""
        given, settings = self._call.given, self.configuration.settings
        pools = [self._call.as_recorded(slot) for slot in given if self._attribute(slot) is ABSENT]
        pools = list(filter(objects.is_container, pools))
        return {name for pool in pools for name in settings.keys() - RESULTS if is_drawn_from(settings[name], pool)}

    def _construct(self, from_attributes: dict[Slot, Any], copies: Copies) -> Any:
        arguments = {
            slot: from_attributes[slot] if slot in from_attributes else self._call.to_pass_again(slot)
            for slot in self._call.given | from_attributes
        }
        arguments = {slot: self._with_metrics_copied(value, copies) for slot, value in arguments.items()}
        duplicate = construct_copy(type(self._metric), arguments)
        return duplicate if self._from_attributes is None else self._carry_over(duplicate, copies)

    def _copy_attributes(self, copies: Copies) -> Any:
        copies[id(self._metric)] = duplicate = object.__new__(type(self._metric))
        for name in self.configuration.settings | self.configuration.current:
            if name in self.configuration.settings or name in self._argument_names():
                put(duplicate, name, self._value_for_a_copy(name, copies))
        return duplicate

    def _carry_over(self, duplicate: Any, copies: Copies) -> Any:
        copies[id(self._metric)] = duplicate
        for name in self._to_restore:
            if name not in self.configuration.settings and name not in self.configuration.current:
                vars(duplicate).pop(name, None)
            elif name in RESULTS or vars(duplicate).get(name, ABSENT) is not self.configuration.current.get(name):
                put(duplicate, name, self._value_for_a_copy(name, copies))
        return duplicate

    def _argument_names(self) -> set[str]:
        return set(map(self._attribute_name, self.configuration.signature.inherited))

    def _value_for_a_copy(self, name: str, copies: Copies) -> Any:
        """The user's own object, or else what the metric made for itself, in containers of the copy's own."""
        configuration = self.configuration
        is_argument = name in self._argument_names() and name in configuration.current
        value = configuration.current[name] if is_argument else configuration.settings.get(name)
        is_users = is_argument or name in configuration.assigned or id(value) in self._call.shared
        if name in RESULTS or self._is_own_method(value) or (not is_users and objects.is_small(value)):
            return clone(value, lambda item: self._counterpart(item, copies))
        return self._with_metrics_copied(value, copies)

    def _with_metrics_copied(self, value: Any, copies: Copies) -> Any:
        """The very object, unless it is or holds a metric."""
        if value is self._metric or self._has_metrics(value):
            return clone(value, lambda item: self._counterpart(item, copies))
        return value

    def _counterpart(self, item: Any, copies: Copies) -> Any:
        if id(item) in copies:
            return copies[id(item)]
        if self._is_own_method(item):
            return MethodType(item.__func__, copies[id(self._metric)])
        if is_metric(item):
            if id(item) not in self._inner:
                self._inner[id(item)] = Copier(configuration_of(item), is_inner=True)
            return self._inner[id(item)].copy(copies)
        if objects.is_users_object(item) and self._has_metrics(item):  # such as a metric paired with its weight
            copies[id(item)] = holder = shallow_copy(item)
            for name, value in attributes(item).items():
                put(holder, name, self._with_metrics_copied(value, copies))
            return holder
        if issubclass(type(item), dict | list) and not objects.is_copyable(item) and self._has_metrics(item):
            with suppress(Exception):  # a subclass may be read-only
                copies[id(item)] = holder = shallow_copy(item)
                for key, value in list(item.items() if isinstance(item, dict) else enumerate(item)):
                    holder[key] = self._with_metrics_copied(value, copies)
                return holder
        return item

    def _has_metrics(self, value: Any) -> bool:
        if type(value) in SCALARS:
            return False
        if id(value) not in self._holds_metrics:
            found = parts(value, [id(self._metric)], into=lambda item: type(item) not in objects.FUNCTIONS)
            kinds = {type(part) for part in found if part is not self._metric}
            has_any = any(issubclass(kind, tuple(objects.metric_bases)) for kind in kinds)
            self._holds_metrics[id(value)] = has_any, value  # held, so that its ID is not used again
        return self._holds_metrics[id(value)][0]

    def _refers_to_the_original(self, value: Any) -> bool:
        """Whether it is a method or closure that would write to the original, which only the constructor can remake."""
        if type(value) not in objects.FUNCTIONS:
            return False
        found = parts(value, into=lambda item: type(item) in objects.FUNCTIONS or type(item) is tuple)
        return any(part is self._metric for part in found)

    def _is_own_method(self, value: Any) -> bool:
        return type(value) is MethodType and value.__self__ is self._metric
