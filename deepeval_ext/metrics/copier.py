"""Copying a metric so that the copy measures as its author configured it. docs/internals.md has the rules."""

import logging
import threading
from contextlib import suppress
from types import MethodType
from typing import Any

from deepeval_ext.metrics import objects
from deepeval_ext.metrics.comparison import is_alike, is_reordered
from deepeval_ext.metrics.configuration import OUTCOME, RESULTS, Configuration
from deepeval_ext.metrics.constructor import Arguments, signature_of
from deepeval_ext.metrics.objects import ABSENT, SCALARS, attributes, identity, is_metric, parts, put
from deepeval_ext.metrics.record import Record, configuration_of
from deepeval_ext.stock import Kwargs

log = logging.getLogger(__name__)

Copies = dict[int, Any]
"""By the ID of each object that was copied for one case, its copy, so that what is held twice is copied once."""

being_copied = threading.local()
"""Its `cls` is set while a constructor is called to make a copy, which needs no record of its arguments."""


class Copier:
    """Makes any number of copies of one configuration. The first decides how the rest are made."""

    def __init__(self, configuration: Configuration, is_inner: bool = False) -> None:
        self.configuration = configuration
        self._metric, self._cls = configuration.metric, type(configuration.metric)
        self._arguments = configuration.arguments or Arguments(self._cls, (), {})
        self._given = self._arguments.values(configuration.current)
        self._from_attributes: Kwargs | None = None
        self._to_carry_over: set[str] = set()
        self._inner: dict[int, Copier] = {}
        self._holds_metrics: dict[int, tuple[bool, Any]] = {}
        # Stock never builds an inner metric again, so neither is what it loads loaded again here.
        self._can_construct = not is_inner or any(map(self._is_bound_to_the_original, configuration.current.values()))

    def copy(self, copies: Copies | None = None) -> Any:
        copies = {} if copies is None else copies
        copies[id(self._metric)] = self._metric  # until the copy exists, a metric that points back gets the original
        if self._can_construct:
            try:
                known = self._from_attributes
                duplicate = self._construct_first(copies) if known is None else self._construct(known, copies)
            except Exception as error:
                log.debug("%s is copied attribute by attribute: %r", self._cls.__name__, error)
                self._can_construct = False
        if self._can_construct:
            names = self._to_carry_over | self._arguments.attributes_made_differently(duplicate)
        else:
            duplicate, names = object.__new__(self._cls), set(self.configuration.settings)
        copies[id(self._metric)] = duplicate
        for name in names:
            self._carry_over(name, duplicate, copies)
        Record(duplicate, self.configuration.arguments, origin=self.configuration)
        return duplicate

    def _construct_first(self, copies: Copies) -> Any:
        """Stock's way: each argument gets its attribute. One that does not suit gets what was first passed."""
        wanted, unsuitable = self._attributes_to_pass(), self._arguments.unsuitable
        passed = {name: value for name, value in wanted.items() if unsuitable.get(name) != identity(value)}
        try:
            duplicate = self._construct(passed, copies)
        except Exception:
            passed = self._without_the_refused(passed, copies)
            duplicate = self._construct(passed, copies)
        if converted := {name for name, value in passed.items() if self._is_converted(name, value, duplicate)}:
            passed = {name: value for name, value in passed.items() if name not in converted}
            duplicate = self._construct(passed, copies)
        log.debug("%s is copied through its constructor, with its attributes for %s", self._cls.__name__, list(passed))
        self._arguments.unsuitable = {name: identity(wanted[name]) for name in wanted.keys() - passed.keys()}
        self._to_carry_over = self._what_the_constructor_misses(attributes(duplicate), wanted)
        self._from_attributes = passed
        return duplicate

    def _attributes_to_pass(self) -> Kwargs:
        signature = signature_of(self._cls)
        defaults = signature.inherited if signature.takes_any_keyword else signature.defaults
        found = {name: self.configuration.attribute_for(name) for name in defaults | self._given}
        chosen = {name: value for name, value in found.items() if name in self._given or value is not defaults[name]}
        return {name: v for name, v in chosen.items() if v is not ABSENT and not self._is_bound_to_the_original(v)}

    def _without_the_refused(self, wanted: Kwargs, copies: Copies) -> Kwargs:
        accepted = {name: value for name, value in wanted.items() if value is self._given.get(name, ABSENT)}
        for name in wanted.keys() - accepted.keys():
            with suppress(Exception):
                self._construct(accepted | {name: wanted[name]}, copies)
                accepted[name] = wanted[name]
        return accepted

    def _is_converted(self, name: str, handed: Any, duplicate: Any) -> bool:
        kept = attributes(duplicate).get(self.configuration.aliases.get(name, name), handed)
        first = self._given.get(name, ABSENT)
        if handed is first or self._has_metrics(handed) or is_alike(kept, handed):
            return False
        return not is_reordered(kept, handed) or is_reordered(first, handed)

    def _what_the_constructor_misses(self, made: dict[str, Any], wanted: Kwargs) -> set[str]:
        """The attributes that each copy is given afterwards."""
        configuration, current, signature = self.configuration, self.configuration.current, signature_of(self._cls)
        passed = {configuration.aliases.get(name, name) for name in wanted} & current.keys()
        missed = {n for n in passed if not (self._has_metrics(current[n]) or is_alike(made.get(n), current[n]))}
        missed |= configuration.edited - {n for n in passed if id(current[n]) not in configuration.shared_ids}
        if configuration.arguments:
            return missed
        # With no record, nothing tells an edit from what the constructor made, nor a default from an argument.
        is_each_kept = all(configuration.attribute_for(name) is not ABSENT for name in signature.defaults)
        is_whole = signature.has_only_named and is_each_kept
        unknown = {n: v for n, v in current.items() if n not in OUTCOME and not self._is_bound_to_the_original(v)}
        return missed | {n for n, v in unknown.items() if not is_whole or n not in made or objects.is_immutable(v)}

    def _construct(self, from_attributes: Kwargs, copies: Copies) -> Any:
        kwargs = self._given | from_attributes
        for name, value in kwargs.items():
            passed = value if name in from_attributes else self._arguments.to_pass_again(name, value)
            kwargs[name] = self._for_a_copy(passed, copies)
        args = [kwargs.pop(name) for name in self._arguments.by_position]
        being_copied.cls = self._cls
        try:
            return self._cls(*args, **kwargs)
        finally:
            being_copied.cls = None

    def _carry_over(self, name: str, duplicate: Any, copies: Copies) -> None:
        """It gets the user's very object, or else what the metric made for itself, in containers of its own."""
        configuration = self.configuration
        is_argument = name in signature_of(self._cls).inherited or name in configuration.aliases.values()
        value = (configuration.current if is_argument else configuration.settings).get(name, ABSENT)
        if value is ABSENT:
            vars(duplicate).pop(name, None)
        elif name in RESULTS:
            put(duplicate, name, objects.clone(value))
        elif vars(duplicate).get(name, ABSENT) is not configuration.current.get(name):
            is_own = not is_argument and objects.is_small_container(value)
            put(duplicate, name, self._for_a_copy(value, copies, is_own))

    def _for_a_copy(self, value: Any, copies: Copies, is_own: bool = False) -> Any:
        """The very object, unless it is a metric, holds one, or is a container of the metric's own."""
        if type(value) in SCALARS or id(value) in copies:
            return copies.get(id(value), value)
        if type(value) is MethodType and value.__self__ is self._metric:
            return MethodType(value.__func__, copies[id(self._metric)])
        if is_metric(value):
            if id(value) not in self._inner:
                self._inner[id(value)] = Copier(configuration_of(value), is_inner=True)
            return self._inner[id(value)].copy(copies)
        is_own = is_own and type(value) in objects.CONTAINERS and id(value) not in self.configuration.shared_ids
        if is_own or self._has_metrics(value):
            with suppress(TypeError, AttributeError):  # it may be read-only
                return objects.rebuild(value, lambda item: self._for_a_copy(item, copies, is_own), copies)
        return value

    def _has_metrics(self, value: Any) -> bool:
        if id(value) not in self._holds_metrics:
            kinds = {type(part) for part in parts(value, [id(self._metric)]) if part is not self._metric}
            has_any = any(issubclass(kind, tuple(objects.metric_bases)) for kind in kinds)
            self._holds_metrics[id(value)] = has_any, value  # held, so that its ID is not used again
        return self._holds_metrics[id(value)][0]

    def _is_bound_to_the_original(self, value: Any) -> bool:
        """Whether it is a method or closure that would write to the original, which only the constructor can remake."""
        return type(value) in objects.FUNCTIONS and id(self._metric) in map(id, parts(value, into_functions=True))
