"""The hooks on the HTTP libraries, each put on when its library is imported."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import ModuleType

from deepeval_ext.calls.caller import FindCaller
from deepeval_ext.calls.hooks import for_aiohttp, for_httpcore, for_urllib3
from deepeval_ext.notices import warn_once
from deepeval_ext.patching import Unavailable, when_imported

_Install = Callable[[ExitStack, ModuleType, FindCaller], None]
_LIBRARIES: dict[str, _Install] = {
    "aiohttp": for_aiohttp.install,
    "httpcore": for_httpcore.install,
    "httpcore2": for_httpcore.install,
    "urllib3": for_urllib3.install,
}


def install(undo: ExitStack, find_caller: FindCaller) -> None:
    """A request for which `find_caller` gives None passes untouched."""
    for name, install_one in _LIBRARIES.items():
        when_imported(undo, name, partial(_install_or_warn, install_one, find_caller))


def _install_or_warn(install_one: _Install, find_caller: FindCaller, undo: ExitStack, library: ModuleType) -> None:
    try:
        install_one(undo, library, find_caller)
    except (Unavailable, AttributeError) as fault:  # which must not break the import of the library
        warn_once(f"Requests that go through {library.__name__} are not counted or replayed: {fault}")
