"""A patch as data. The engine, `doctor` and `patches.md` all read these declarations."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Wrapper = Callable[[Any, Any, Args, Kwargs], Any]
State = Literal["applied", "waiting", "off", "not needed", "unavailable"]


class PatchError(RuntimeError):
    """The layer cannot run as asked."""


class Unavailable(Exception):
    """This DeepEval lacks something that a patch relies on."""


@dataclass(frozen=True)
class Seam:
    """A DeepEval function or `Class.method`, found by name and shape in whichever module holds it."""

    name: str
    wrapper: Wrapper
    takes: tuple[str, ...] = ()
    """Parameters that the wrapper relies on."""
    formerly: tuple[str, ...] = ()
    """Its names in other releases."""
    within: str = ""
    """Wrap only the bindings in this subpackage of deepeval, rather than every binding anywhere."""
    optional: bool = False
    """Some releases lack the function, and with it that part of the fault."""


@dataclass(frozen=True)
class Patch:
    name: str
    purpose: str
    seams: tuple[Seam, ...] = ()
    setup: Callable[[ExitStack], None] | None = None
    """Changes that are not wrappers. It pushes their undoing on the stack, and may raise `Unavailable`."""
    alters: tuple[str, ...] = ()
    """The symbols that `setup` changes."""
    needs: tuple[str, ...] = ()
    """Patches that it builds on. They are applied first, so on a shared seam its wrapper is the outer one."""
    needed: Callable[[], bool] = lambda: True
    """Whether the installed DeepEval has the fault."""
    required: bool = False
    """Stop the run if it cannot apply."""

    @property
    def symbols(self) -> list[str]:
        return list(dict.fromkeys([*(seam.name for seam in self.seams), *self.alters]))


@dataclass(frozen=True)
class PatchStatus:
    name: str
    purpose: str
    state: State
    reason: str = ""
