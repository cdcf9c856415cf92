"""A metric's constructor: its parameters, where each one's value lives, and one call of it as it was made."""

import copy
import difflib
import inspect
from typing import Any

from deepeval_ext.metrics.objects import (
    SCALARS,
    attributes,
    clone,
    is_container,
    is_metric,
    is_small,
    is_users_object,
    parts,
    per_class,
    put,
)

Slot = int | str
"""An argument's position or keyword."""


class Signature:
    def __init__(self, cls: type) -> None:
        own = _parameters(cls)
        self.positional = [p.name for p in own if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self.star = next((p.name for p in own if p.kind is p.VAR_POSITIONAL), None)
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in own)
        self.named = _named(own)
        """Each parameter that has a name, with its default."""
        self.inherited = {name: d for base in cls.__mro__[::-1] for name, d in _named(_parameters(base)).items()}
        """The same for every class that it inherits from."""

    def name_of(self, slot: Slot) -> str | None:
        if isinstance(slot, str):
            return slot
        return self.positional[slot] if slot < len(self.positional) else None


@per_class
def signature_of(cls: type) -> Signature:
    return Signature(cls)


def _parameters(cls: Any) -> list[inspect.Parameter]:
    return [] if cls.__init__ is object.__init__ else list(inspect.signature(cls.__init__).parameters.values())[1:]


def _named(parameters: list[inspect.Parameter]) -> dict[str, Any]:
    return {p.name: p.default for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def aliases_of(metric: Any) -> dict[str, str]:
    """The `param_aliases` of a metric's classes. A wrong entry is refused."""
    cls = type(metric)
    aliases: dict[str, str] = {}
    for base in reversed(cls.__mro__):
        declared = vars(base).get("param_aliases") or {}
        if not isinstance(declared, dict) or not all(isinstance(n, str) for n in (*declared, *declared.values())):
            raise ValueError(f'{base.__name__}.param_aliases must be a dict such as {{"argument": "attribute"}}')
        aliases |= declared
    for parameter, attribute in aliases.items():
        entry = f'{cls.__name__}.param_aliases maps "{parameter}" to "{attribute}", but {cls.__name__}'
        signature = signature_of(cls)
        if parameter not in signature.inherited and not signature.takes_any_keyword:
            raise ValueError(f'{entry} takes no argument "{parameter}"{_hint(parameter, signature.inherited)}')
        if attribute not in attributes(metric) and not hasattr(cls, attribute):
            raise ValueError(f'{entry} has no attribute "{attribute}"{_hint(attribute, attributes(metric))}')
    return aliases


def _hint(wrong: str, choices: dict[str, Any]) -> str:
    return "".join(f' (did you mean "{name}"?)' for name in difflib.get_close_matches(wrong, choices, n=1))


class Call:
    """The arguments of one constructor call, by position or keyword, as they were when it was made."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.given: dict[Slot, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
        self.used_up: set[Slot] = set()
        """The generators and files that the constructor has read."""
        self.unfit: dict[Slot, Any] = {}
        """For an argument, the attribute that the constructor refused in its place, or converted a second time."""
        self._objects = {slot: value for slot, value in self.given.items() if type(value) not in SCALARS}
        self._clones: dict[int, Any] = {}
        small = {slot: value for slot, value in self._objects.items() if is_container(value) and is_small(value)}
        self._then = {slot: clone(value, made=self._clones) for slot, value in small.items()}
        self._attributes_then = {
            slot: attributes(value)
            for slot, value in self._objects.items()
            if is_users_object(value) and not is_metric(value)
        }
        self._kept: dict[int, Any] = {}

    def note_what_was_kept(self, metric: Any) -> None:
        """What the metric holds on to is the caller's very object in every copy, whatever has become of it."""
        if not self._objects:
            return
        held = {id(value): value for value in attributes(metric).values()}
        if not all(id(value) in held for value in self._objects.values()):
            held = {id(part): part for value in held.values() for part in parts(value, [id(metric)])}
        self._kept = {id(made): held[key] for key, made in self._clones.items() if key in held}
        self._clones = {}
        for slot, value in self._objects.items():
            if id(value) in held:
                self._attributes_then.pop(slot, None)
            elif hasattr(type(value), "__next__"):
                self.used_up.add(slot)

    @property
    def shared(self) -> set[int]:
        """The IDs of the caller's objects, which the metric and all its copies share."""
        return {*map(id, self._objects.values()), *map(id, self._kept.values())}

    def as_recorded(self, slot: Slot) -> Any:
        """An argument to show or to key by, which must not be changed."""
        return self._then.get(slot, self.given[slot])

    def to_pass_again(self, slot: Slot) -> Any:
        if slot in self.used_up:
            raise LookupError(f"its argument {slot!r} can be read only once")
        if slot in self._then:
            return clone(self._then[slot], made=dict(self._kept))
        value, then = self.given[slot], self._attributes_then.get(slot)
        if then is None or all(attributes(value).get(name) is old for name, old in then.items()):
            return value
        stand_in = copy.copy(value)  # the caller has since reused a config object for another metric
        for name, old in then.items():
            put(stand_in, name, old)
        return stand_in
