"""Putting wrappers on other libraries' functions, and taking exactly those off again."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from threading import Event
from types import FunctionType, ModuleType
from typing import Any

import wrapt

from deepeval_ext.patching.calls import Call, Place, places_in
from deepeval_ext.patching.declarations import Parameter, Seam, Symbol, Unavailable, Wrapper, modules_within
from deepeval_ext.stock import is_deepevals

Site = tuple[Any, str]
"""A module or class, and a name in it."""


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


def wrap_seam(undo: ExitStack, seam: Seam, bindings: Bindings | None = None) -> None:
    """Wrap every name that is bound to the seam, until `undo` closes."""
    if seam.within:
        with suppress(ImportError):  # DeepEval loads some of its modules only when it needs them
            import_module(f"deepeval.{seam.within}")
    if not (sites := _sites(seam)):
        raise Unavailable(f"it has no {seam.name}")
    if bindings and not seam.within:
        sites += bindings.of(getattr(*sites[0]))
    # Any module that is loaded later may copy our wrappers, so the sites are looked for again at the end.
    _wrap(undo, seam.name, sites, seam.wrapper, seam.parameters, later_sites=lambda: _sites(seam, anywhere=True))


def wrap(undo: ExitStack, owner: Any, name: str, wrapper: Wrapper, *takes: str) -> None:
    """Wrap one function or method that cannot be declared as a `Seam`, until `undo` closes."""
    if not hasattr(owner, name):
        raise Unavailable(f"it has no {owner.__name__}.{name}")
    _wrap(undo, name, [(owner, name)], wrapper, list(map(Parameter, takes)), later_sites=list)


def when_imported(undo: ExitStack, module: str, change: Callable[[ExitStack, ModuleType], None]) -> None:
    """Change a module now, or once somebody imports it, until `undo` closes."""
    changes, is_undone = undo.enter_context(ExitStack()), Event()
    undo.callback(is_undone.set)

    def hook(loaded: ModuleType) -> None:
        if not is_undone.is_set():  # wrapt cannot take a hook back
            change(changes, loaded)

    wrapt.register_post_import_hook(hook, module)
    # pytest's finder loads DeepEval's modules by itself, and is ahead of wrapt's if another tool used wrapt first.
    sys.meta_path[:] = sorted(sys.meta_path, key=lambda finder: type(finder).__module__ != "wrapt.importer")


def _sites(seam: Seam, anywhere: bool = False) -> list[Site]:
    class_name, _, method = seam.name.rpartition(".")
    if class_name:
        owner = Symbol(class_name, seam.within).value
        return [(owner, method)] if hasattr(owner, method) else []
    modules = modules_within("" if anywhere else seam.within)
    return [(module, seam.name) for module in modules if callable(vars(module).get(seam.name))]


def _wrap(
    undo: ExitStack,
    title: str,
    sites: list[Site],
    wrapper: Wrapper,
    parameters: list[Parameter],
    later_sites: Callable[[], list[Site]],
) -> None:
    functions = [getattr(*site) for site in sites]
    places = {function: _places(title, function, parameters) for function in set(functions)}
    is_on, handles = Event(), list[Any]()

    def remove() -> None:
        # A wrapper that cannot be reached (under a plain wrapper, or in a local variable) stays, switched off.
        is_on.clear()
        with suppress(Unavailable):
            sites.extend(later_sites())
        for owner, name in dict.fromkeys(sites):
            for link in wrapt.wrapper_chain(vars(owner).get(name)):
                if any(link is handle for handle in handles):
                    with suppress(wrapt.WrapperNotOutermostError):
                        wrapt.unwrap_object(owner, name, link)
                    break

    is_on.set()
    undo.callback(remove)
    for (owner, name), function in zip(sites, functions, strict=True):
        adapted = _adapted(wrapper, places[function])
        handles.append(wrapt.wrap_object(owner, name, wrapt.FunctionWrapper, (adapted, is_on.is_set)))


def _places(title: str, function: Any, parameters: list[Parameter]) -> dict[str, Place]:
    found = places_in(function, (parameter.name for parameter in parameters))
    if missing := [
        parameter.name for parameter in parameters if parameter.is_in_this_release and parameter.name not in found
    ]:
        raise Unavailable(f"its {title} does not take {', '.join(missing)}")
    return {parameter.name: Place(None, None) for parameter in parameters} | found


def _adapted(wrapper: Wrapper, places: dict[str, Place]) -> Callable[..., Any]:
    def as_wrapt_calls_it(function: Any, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        return wrapper(Call(function, instance, args, kwargs, places))

    return as_wrapt_calls_it
