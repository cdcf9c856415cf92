"""A metric's constructor: its parameters, where each one's value lives, and one call of it as it was made."""

import difflib
import inspect
from collections.abc import Iterator
from itertools import count
from types import GeneratorType
from typing import Any

from deepeval_ext.measuring.objects import attributes, clone, is_container, parts, per_class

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


class Replay:
    """A one-shot iterator that can be read again from its start, taking no more from it than is asked for."""

    def __init__(self, source: Iterator[Any]) -> None:
        self._source = source
        self.items: list[Any] = []

    def __iter__(self) -> Iterator[Any]:
        for index in count():
            if index == len(self.items):
                try:
                    self.items.append(next(self._source))
                except StopIteration:
                    return
            yield self.items[index]


def _is_one_shot(value: Any) -> bool:
    kind = type(value)
    return kind is GeneratorType or (kind.__module__ in ("builtins", "itertools") and hasattr(kind, "__next__"))


class Call:
    """The arguments of one constructor call, by position or keyword, with their containers as they were."""

    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given: dict[Slot, Any] = {**dict(enumerate(args)), **kwargs}  # type: ignore[dict-item]
        replays = {slot: Replay(value) for slot, value in given.items() if _is_one_shot(value)}
        self._passed = given | {slot: iter(replay) for slot, replay in replays.items()}
        self._originals: dict[int, Any] = {}
        self._clones: dict[int, Any] = {}
        self.recorded = {slot: clone(value, self._note, self._clones) for slot, value in given.items()} | replays
        self.kept: dict[int, Any] = {}
        """For the ID of a recorded container that the metric holds on to, the caller's own object."""
        self.can_be_replayed = True

    def _note(self, value: Any) -> Any:
        self._originals[id(value)] = value
        return value

    def to_pass(self) -> tuple[list[Any], dict[str, Any]]:
        return split(self._passed)

    def note_what_was_kept(self, metric: Any) -> None:
        replayed = [slot for slot, value in self.recorded.items() if isinstance(value, Replay)]
        readers = [value for value in self.recorded.values() if hasattr(type(value), "__next__")]
        if replayed or readers or self._clones:
            held = set(map(id, parts(metric)))
            self.kept = {id(made): self._originals[key] for key, made in self._clones.items() if key in held}
            self.can_be_replayed = all(id(reader) in held for reader in readers)  # else it has read a file or cursor
            # An iterator that the metric keeps is its to use up, as in stock DeepEval.
            self.recorded |= {slot: self._passed[slot] for slot in replayed if id(self._passed[slot]) in held}
        self._passed, self._clones = {}, {}
        self._originals = {key: value for key, value in self._originals.items() if not is_container(value)}

    def as_given(self) -> dict[Slot, Any]:
        """The recorded arguments, with an iterator as the items that the constructor took from it."""
        return {slot: value.items if isinstance(value, Replay) else value for slot, value in self.recorded.items()}

    @property
    def shared(self) -> set[int]:
        """The IDs of the caller's objects, which the metric and all its copies share."""
        return {*self._originals, *map(id, self.kept.values())}


def split(arguments: dict[Slot, Any]) -> tuple[list[Any], dict[str, Any]]:
    args = [value for slot, value in arguments.items() if isinstance(slot, int)]
    return args, {slot: value for slot, value in arguments.items() if isinstance(slot, str)}
