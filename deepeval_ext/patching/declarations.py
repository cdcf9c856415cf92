"""A patch as data. The engine and `doctor` read these declarations."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import lru_cache
from types import ModuleType
from typing import Any, Literal

from deepeval_ext.patching.calls import Call
from deepeval_ext.stock import installed_release, release_number

Wrapper = Callable[[Call], Any]
State = Literal["applied", "partial", "waiting", "off", "not needed", "unavailable"]


class PatchError(RuntimeError):
    """The layer cannot run as asked."""


class Unavailable(Exception):
    """This DeepEval lacks something that a patch relies on."""


def modules_within(subpackage: str) -> Iterator[ModuleType]:
    """The loaded modules of a subpackage of deepeval, or of all of it."""
    package = f"deepeval.{subpackage}".rstrip(".")
    if package in sys.modules:  # most names are at the top, which saves a search the walk
        yield sys.modules[package]
    prefix = f"{package}."
    names = (name for name in _deepevals_modules(len(sys.modules)) if name.startswith(prefix))
    yield from filter(None, map(sys.modules.get, names))


@lru_cache(maxsize=1)
def _deepevals_modules(_modules_loaded: int) -> list[str]:
    return [name for name in sys.modules.copy() if name.startswith("deepeval.")]


@dataclass(frozen=True, kw_only=True)
class Releases:
    since: str = "0"
    until: str = "999"
    """The first and the last release of DeepEval that must have it."""

    @property
    def is_in_this_release(self) -> bool:
        return release_number(self.since) <= installed_release() <= release_number(self.until)


@dataclass(frozen=True)
class Parameter(Releases):
    """A parameter that only some releases have. In the others it reads as None."""

    name: str


@dataclass(frozen=True)
class Symbol(Releases):
    """A DeepEval class, function, object or `Class.member` that a patch uses without wrapping it."""

    name: str
    within: str = ""
    """The subpackage of deepeval to look in."""
    _holders: list[ModuleType | None] = field(default_factory=list, init=False, compare=False, repr=False)

    @property
    def value(self) -> Any:
        """Read anew each time, so that a wrapper or a mock on it counts. None in a release that need not have it."""
        if not self._holders:
            self.resolve()
        name, _, member = self.name.partition(".")
        value = getattr(self._holders[0], name, None)
        return getattr(value, member, None) if member else value

    def resolve(self) -> None:
        name = self.name.partition(".")[0]
        modules = modules_within(self.within)
        holder = next((each for each in modules if not isinstance(vars(each).get(name), ModuleType | None)), None)
        self._holders[:] = [holder]
        if self.value is None and self.is_in_this_release:
            self._holders.clear()
            raise Unavailable(f"it has no {self.name}")


@dataclass(frozen=True)
class Seam(Releases):
    """A DeepEval function or `Class.method`, found by name and shape in whichever module holds it.

    It is wrapped wherever it is found, and once, however many patches list it. If it is due and missing, its patch is
    partial.
    """

    name: str
    wrapper: Wrapper
    takes: tuple[str | Parameter, ...] = ()
    """Every parameter that the wrapper reads or replaces."""
    within: str = ""
    """Wrap only the bindings in this subpackage of deepeval, rather than every binding anywhere."""
    essential: bool = False
    """The rest of its patch would do harm without it, so the patch applies with it or not at all."""
    deferred: bool = False
    """`within` is slow to load and few need it, so the seam is wrapped once somebody imports that."""

    @property
    def parameters(self) -> list[Parameter]:
        return [Parameter(each) if isinstance(each, str) else each for each in self.takes]


@dataclass(frozen=True)
class Patch(Releases):
    """`since` and `until` are the releases that need it, where its seams do not tell."""

    name: str
    purpose: str
    seams: tuple[Seam, ...] = ()
    """Unless the patch has a `setup`, a release in which none of them is due or found does not need it."""
    uses: tuple[Symbol, ...] = ()
    """All else of DeepEval's that it relies on. If one is due and missing, the patch is unavailable."""
    setup: Callable[[ExitStack], None] | None = None
    """Changes that are not seams. It pushes their undoing on the stack, and may raise `Unavailable`."""
    needs: tuple[str, ...] = ()
    """Patches that it builds on, and goes off with."""
    required: bool = False
    """Stop the run if it cannot apply."""


@dataclass(frozen=True)
class PatchStatus:
    name: str
    purpose: str
    state: State
    reason: str = ""
