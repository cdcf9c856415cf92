"""Finding DeepEval's functions, and wrapping every name that is bound to one."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from threading import Event
from types import FunctionType, ModuleType
from typing import Any

import wrapt

from deepeval_ext.patching.declarations import Args, Kwargs, Seam, Unavailable
from deepeval_ext.stock import is_deepevals

Site = tuple[Any, str]
_ABSENT = object()
_signatures: dict[tuple[str, str], dict[str, tuple[int, Any]]] = {}


def find(name: str, within: str = "") -> Any:
    """The class, function or object called `name` in the loaded DeepEval modules, or None."""
    for module in _modules(within):
        value = vars(module).get(name)
        if value is not None and not isinstance(value, ModuleType):
            return value
    return None


def argument(function: Any, args: Args, kwargs: Kwargs, name: str) -> Any:
    """What a call passes as `name`, or its default. None if this release's function has no such parameter."""
    if name in kwargs:
        return kwargs[name]
    key = function.__module__, function.__qualname__
    if key not in _signatures:
        parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
        _signatures[key] = {
            p.name: (at, None if p.default is p.empty else p.default) for at, p in enumerate(parameters)
        }
    position, default = _signatures[key].get(name, (len(args), None))
    return args[position] if position < len(args) else default


def call_with(function: Any, args: Args, kwargs: Kwargs, old: Any, new: Any) -> Any:
    """Make a call with `new` in place of the argument `old`."""
    __tracebackhide__ = True
    return function(
        *(new if value is old else value for value in args),
        **{name: new if value is old else value for name, value in kwargs.items()},
    )


def when_imported(undo: ExitStack, module: str, change: Callable[[ExitStack, ModuleType], None]) -> None:
    """Change a module that DeepEval does not load itself, now or once somebody does, until `undo` closes."""
    changes, is_undone = undo.enter_context(ExitStack()), Event()
    undo.callback(is_undone.set)

    def hook(loaded: ModuleType) -> None:
        if not is_undone.is_set():  # wrapt cannot take a hook back
            change(changes, loaded)

    wrapt.register_post_import_hook(hook, f"deepeval.{module}")


def replace_attribute(undo: ExitStack, owner: Any, name: str, value: Any) -> None:
    """Set an attribute until `undo` closes."""
    previous = vars(owner).get(name, _ABSENT)
    setattr(owner, name, value)
    if previous is _ABSENT:
        undo.callback(delattr, owner, name)
    else:
        undo.callback(setattr, owner, name, previous)


class Bindings:
    """Where DeepEval's functions are bound outside DeepEval: the copies that `from deepeval import x` made."""

    def __init__(self) -> None:
        self._sites: dict[int, list[Site]] = defaultdict(list)
        for module_name, module in list(sys.modules.items()):
            if not issubclass(type(module), ModuleType) or is_deepevals(module_name):
                continue
            # Neither line may touch an attribute of a stranger: a lazy module or proxy would load.
            for name, value in list(object.__getattribute__(module, "__dict__").items()):
                if type(value) in (FunctionType, wrapt.FunctionWrapper) and is_deepevals(value):
                    self._sites[id(inspect.unwrap(value))].append((module, name))

    def of(self, function: Any) -> list[Site]:
        return self._sites.get(id(inspect.unwrap(function)), [])


class Wrapping:
    """One seam's wrappers, with the handles that remove exactly those."""

    def __init__(self, seam: Seam, bindings: Bindings, undo: ExitStack) -> None:
        self._seam = seam
        self._on = True
        self._handles: list[Any] = []
        if seam.within:
            with suppress(ImportError):  # DeepEval loads some of its modules only when it needs them
                import_module(f"deepeval.{seam.within}")
        sites = self._sites(bindings)
        if not sites:
            raise Unavailable(f"it has no {seam.name}")
        for owner, name in sites:
            _check_shape(seam, getattr(owner, name))
        undo.callback(self._remove, sites)
        for owner, name in sites:
            handle = wrapt.wrap_object(owner, name, wrapt.FunctionWrapper, (seam.wrapper, lambda: self._on))
            self._handles.append(handle)

    def _sites(self, bindings: Bindings | None) -> list[Site]:
        seam = self._seam
        class_name, _, method = seam.name.rpartition(".")
        if class_name:
            owner = find(class_name, seam.within)
            return [(owner, method)] if hasattr(owner, method) else []
        sites = [
            (module, name)
            for module in _modules(seam.within)
            for name in (seam.name, *seam.formerly)
            if callable(vars(module).get(name))
        ]
        if sites and bindings and not seam.within:
            sites += bindings.of(getattr(*sites[0]))
        return sites

    def _remove(self, sites: list[Site]) -> None:
        # A wrapper that cannot be reached (under a plain wrapper, or in a local variable) stays, switched off.
        self._on = False
        ours = {id(handle) for handle in self._handles}
        for owner, name in dict.fromkeys([*sites, *self._sites(None)]):  # modules loaded since have copied ours
            for link in wrapt.wrapper_chain(vars(owner).get(name)):
                if id(link) in ours:
                    with suppress(wrapt.WrapperNotOutermostError):
                        wrapt.unwrap_object(owner, name, link)
                    break


def _modules(within: str) -> Iterator[ModuleType]:
    package = f"deepeval.{within}".rstrip(".")
    if package in sys.modules:  # most names are at the top, which saves `find` the walk
        yield sys.modules[package]
    prefix = f"{package}."
    yield from (module for name, module in sys.modules.copy().items() if name.startswith(prefix) and module)


def _check_shape(seam: Seam, function: Any) -> None:
    missing = [name for name in seam.takes if name not in inspect.signature(function).parameters]
    if missing:
        raise Unavailable(f"its {seam.name} does not take {', '.join(missing)}")
