"""A patch as data. The engine, `doctor` and `patches.md` all read these declarations."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, Literal

from deepeval_ext.stock import installed_release, release_number

Args = tuple[Any, ...]
Kwargs = dict[str, Any]
Wrapper = Callable[[Any, Any, Args, Kwargs], Any]
State = Literal["applied", "partial", "waiting", "off", "not needed", "unavailable"]


class PatchError(RuntimeError):
    """The layer cannot run as asked."""


class Unavailable(Exception):
    """This DeepEval lacks something that a patch relies on."""


@dataclass(frozen=True)
class Seam:
    """A DeepEval function or `Class.method`, found by name and shape in whichever module holds it.

    It is wrapped wherever it is found, and once, however many patches list it.
    """

    name: str
    wrapper: Wrapper
    takes: tuple[str, ...] = ()
    """Parameters that the wrapper relies on."""
    formerly: tuple[str, ...] = ()
    """Its names in other releases."""
    within: str = ""
    """Wrap only the bindings in this subpackage of deepeval, rather than every binding anywhere."""
    since: str = "0"
    until: str = "999"
    """The first and the last release in which it must exist. If one of those lacks it, its patch is partial."""
    essential: bool = False
    """The rest of its patch would do harm without it, so the patch applies with it or not at all."""

    @property
    def is_due(self) -> bool:
        return release_number(self.since) <= installed_release() <= release_number(self.until)


@dataclass(frozen=True)
class Patch:
    name: str
    purpose: str
    seams: tuple[Seam, ...] = ()
    """A release in which none of them is due or found does not need the patch."""
    setup: Callable[[ExitStack], None] | None = None
    """Changes that are not wrappers. It pushes their undoing on the stack, and may raise `Unavailable`."""
    alters: tuple[str, ...] = ()
    """The symbols that `setup` changes."""
    since: str = "0"
    """The first release that needs it, where its seams do not tell."""
    needs: tuple[str, ...] = ()
    """Patches that it builds on, and goes off with."""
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
