"""A metric's constructor: its parameters, and the arguments that its user passed to it."""

import difflib
import inspect
from collections.abc import Iterator
from typing import Any

from deepeval_ext.metrics import objects
from deepeval_ext.metrics.objects import attributes, clone, fingerprint, identity, is_immutable, parts, per_class
from deepeval_ext.stock import Args, Kwargs


class Signature:
    def __init__(self, cls: type) -> None:
        own = _parameters(cls)
        self.positional = [p.name for p in own if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self.star = next((p.name for p in own if p.kind is p.VAR_POSITIONAL), None)
        self.takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in own)
        self.has_only_named = not (self.star or self.takes_any_keyword)
        self.defaults = _defaults(cls)
        """For each parameter that has a name, whether it has a default or not."""
        self.inherited = {name: default for base in cls.__mro__[::-1] for name, default in _defaults(base).items()}
        """The same, with those of its base classes."""


signature_of = per_class(Signature)


def _parameters(cls: Any) -> list[inspect.Parameter]:
    return [] if cls.__init__ is object.__init__ else list(inspect.signature(cls.__init__).parameters.values())[1:]


def _defaults(cls: type) -> dict[str, Any]:
    return {p.name: p.default for p in _parameters(cls) if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}


def aliases_of(metric: Any) -> dict[str, str]:
    """The `param_aliases` of a metric's classes. A wrong entry is refused."""
    cls = type(metric)
    aliases: dict[str, str] = {}
    for base in reversed(cls.__mro__) if hasattr(cls, "param_aliases") else ():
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


class Arguments:
    """Those of one constructor call, by name. What went to `*args` is named by its position, as in `*2`."""

    def __init__(self, cls: type, args: Args, kwargs: Kwargs) -> None:
        names = signature_of(cls).positional
        self.by_position = [names[index] if index < len(names) else f"*{index}" for index in range(len(args))]
        self._values = dict(zip(self.by_position, args, strict=True)) | kwargs
        mutable = {name: value for name, value in self._values.items() if not is_immutable(value)}
        self.ids = set(map(id, mutable.values()))
        self._clones: dict[int, Any] = {}
        self.snapshots = {name: clone(v, self._clones) for name, v in mutable.items() if objects.is_small_container(v)}
        """Lists and the like as they were passed. The constructor may consume them, and the caller reuse them."""
        self.unsuitable: dict[str, Any] = {}
        """For an argument, the `identity` of an attribute that the constructor refused or converted a second time."""
        self._kept_in: dict[str, tuple[str, Any]] = {}
        """For an argument that is left out of `_values`, the attribute that holds it, and its `identity`."""
        self._kept_originals: dict[int, Any] = {}
        """By the ID of a part of a snapshot, the caller's container that the metric holds."""
        self._fingerprints = {name: fingerprint(value) for name, value in mutable.items()}
        """Of the arguments that the constructor neither kept nor changed, as they were passed."""
        self._first_made: dict[str, list[Any]] | None = None
        """The new metric's `_plain_values`, if its constructor changed an object that it did not keep."""

    def note_those_kept(self, metric: Any) -> None:
        """What the metric holds on to is the caller's very object in every copy, whatever has become of it."""
        if not self.ids:
            return
        holders = {id(value): attribute for attribute, value in attributes(metric).items()}
        held = {id(p): p for p in parts(metric, into_functions=True)} if self.ids - holders.keys() else {}
        self._kept_originals = {id(made): held[key] for key, made in self._clones.items() if key in held}
        for name, value in self._values.items():
            if id(value) in holders and not (
                is_immutable(value) or (name in self.snapshots and objects.is_data(value))
            ):
                # Held here, an object that refers back to the metric would keep it alive.
                self._kept_in[name], self._values[name] = (holders[id(value)], identity(value)), None
                self.snapshots.pop(name, None)
            if id(value) in holders or id(value) in held:
                self._fingerprints.pop(name, None)
        unkept_objects = self._fingerprints.keys() - self.snapshots.keys()
        for name in unkept_objects:
            if fingerprint(self._values[name]) != self._fingerprints[name]:
                del self._fingerprints[name]
                self._first_made = self._plain_values(metric)
        self._clones.clear()

    def attributes_made_differently(self, duplicate: Any) -> set[str]:
        """An object that the constructor changed may only have cached something, or may now give something else."""
        if (first := self._first_made) is None:
            return set()
        now = self._plain_values(duplicate)
        return {name for name in first | now if first.get(name) != now.get(name)}

    def _plain_values(self, metric: Any) -> dict[str, list[Any]]:
        stop, own = {id(metric), *self.ids}, attributes(metric)
        return {name: list(filter(is_immutable, parts(own[name], stop, into_functions=True))) for name in own}

    def values(self, among: dict[str, Any]) -> dict[str, Any]:
        """The very objects that were passed, or what has replaced one `among` the metric's attributes."""
        return self._values | {
            name: next((value for value in among.values() if identity(value) == passed), among.get(attribute))
            for name, (attribute, passed) in self._kept_in.items()
        }

    def to_pass_again(self, name: str, value: Any) -> Any:
        if name not in self._fingerprints:
            return value
        if name in self.snapshots:
            return clone(self.snapshots[name], dict(self._kept_originals))
        if isinstance(value, Iterator) or fingerprint(value) != self._fingerprints[name]:
            raise LookupError(f"its argument {name} has been used up or changed")
        return value
