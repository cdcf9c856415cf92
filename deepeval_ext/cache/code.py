"""What a piece of code is, and what it refers to, read without its source."""

import dis
import hashlib
import importlib.util
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import wrapt

from deepeval_ext.metrics.libraries import is_library_file, is_library_module
from deepeval_ext.stock import is_deepevals


def essentials(code: CodeType) -> list[Any]:
    """All but its file and line numbers, so that moving a function changes nothing."""
    shape = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_flags
    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return [code.co_code, getattr(code, "co_exceptiontable", b""), code.co_consts, *shape, *names]


def references(function: FunctionType) -> list[Any]:
    """The globals that a function names and the modules that it imports, by name and value."""
    global_names, imports, all_names = _names(function.__code__)
    found = {name: function.__globals__[name] for name in global_names if name in function.__globals__}
    for module in _imported(imports, function.__globals__.get("__package__")):
        found[f"import {module}"] = _users_module(module, set())
    return [(name, _narrowed(value, all_names, set())) for name, value in sorted(found.items())]


def _narrowed(value: Any, names: tuple[str, ...], seen: set[int]) -> Any:
    """Of a user's module, only the members that the function names, unless it looks them up as it runs."""
    if not isinstance(value, ModuleType) or is_library_module(value.__name__) or {"getattr", "vars"} & set(names):
        return value
    if id(value) in seen:
        return value.__name__
    seen.add(id(value))
    named = {name: _narrowed(vars(value)[name], names, seen) for name in names if name in vars(value)}
    return named or value  # it is passed on whole


def _imported(imports: Iterable[tuple[str, int, Any]], package: str | None) -> Iterator[str]:
    """The names of the modules that import statements may load. Each member that one asks for may be a module."""
    for name, level, members_wanted in imports:
        absolute = importlib.util.resolve_name("." * level + name, package)
        yield from (absolute.partition(".")[0], absolute, *(f"{absolute}.{member}" for member in members_wanted or ()))


def _users_module(name: str, seen: set[str]) -> Any:
    """The user's module if it is loaded, or else its code and that of its imports, unrun. A library is its name."""
    if name in sys.modules:
        return name if is_library_module(name) else sys.modules[name]
    spec = None if name in seen or name.partition(".")[0] in sys.stdlib_module_names else _spec(name)
    if not (spec and isinstance(spec.loader, SourceFileLoader)) or is_library_file(spec.loader.path):
        return name
    code = spec.loader.source_to_code(Path(spec.loader.path).read_bytes(), spec.loader.path)
    seen.add(name)
    return [code, *(_users_module(inner, seen) for inner in _imported(_names(code)[1], spec.parent))]


def _spec(name: str) -> ModuleSpec | None:
    """As `importlib.util.find_spec`, which imports the packages above a module."""
    parent, _, _ = name.rpartition(".")
    if not parent:
        return vars(sys.modules[name]).get("__spec__") if name in sys.modules else importlib.util.find_spec(name)
    folders = getattr(_spec(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(name, list(folders)) if folders else None


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[tuple[str, ...], tuple[tuple[str, int, Any], ...], tuple[str, ...]]:
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    global_names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    if {"globals", "eval", "exec"} & set(global_names):
        raise LookupError(f"{code.co_name} may refer to anything")
    imports = [
        (step.argval, steps[at - 2].argval, steps[at - 1].argval)  # the module, its level and the from-list
        for at, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]
    all_names = list(code.co_names)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_globals, inner_imports, inner_names = _names(inner)
            global_names += inner_globals
            imports += inner_imports
            all_names += inner_names
    return tuple(global_names), tuple(imports), tuple(all_names)


def members(module: ModuleType, describe_library: Callable[[str], str]) -> Any:
    if is_library_module(module.__name__):
        return describe_library(module.__name__)
    return {name: value for name, value in vars(module).items() if not name.startswith(("__", "@"))}


def is_importable(cls: type) -> bool:
    """False for a class that a library made for the user, such as one from `pydantic.create_model`."""
    found: Any = sys.modules.get(cls.__module__)
    for name in cls.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is cls or not cls.__flags__ & (1 << 9) or cls.__flags__ & (1 << 8) != 0


def is_generated(cls: type, name: str, member: Any) -> bool:
    """Whether Python, dataclasses, enum or pydantic derived this class member from the others."""
    if type(member) in (MemberDescriptorType, GetSetDescriptorType) or type(member).__name__ == "_tuplegetter":
        return True
    if name.startswith("__") and name.endswith("__"):
        kept = ("__doc__", "__name__", "__annotations__")
        return not (name in kept or isinstance(member, FunctionType | staticmethod | classmethod | property))
    return name.startswith("_") and name.endswith("_") and hasattr(cls, "__members__")


def overrides(cls: type) -> list[Any]:
    """The user's functions that were put on an installed class, or on the prompt templates of a DeepEval metric."""
    classes = list(cls.__mro__[:-1])
    for base in cls.__mro__:
        if is_deepevals(base, "metrics"):
            beside = vars(sys.modules[base.__module__])
            classes += [value for name, value in beside.items() if name.endswith("Template") and type(value) is type]
    found = [(name, member) for each in classes for name, member in vars(each).items() if _is_users_code(member)]
    return sorted(found, key=lambda pair: pair[0])


def _is_users_code(member: Any) -> bool:
    function = member.__func__ if type(member) in (staticmethod, classmethod) else member
    if is_mock(function):
        return True
    if type(function) is not FunctionType:
        return False
    chain = wrapt.wrapper_chain(function) if vars(function) else [function]  # a judge's class is read at each call
    files = [link.__code__.co_filename for link in chain if type(link) is FunctionType]
    return any(file != "<string>" and not is_library_file(file) for file in files)


def is_mock(value: Any) -> bool:
    stands_for = vars(value).get("mock") if type(value) is FunctionType else value
    return type(stands_for).__module__ == "unittest.mock"


@cache
def installed(module_name: str) -> str:
    """Stands for an installed module's code: its own file, and the version of everything installed beside it."""
    digest = hashlib.sha256(sys.version.encode())
    file = getattr(sys.modules.get(module_name), "__file__", None)
    if file and module_name.partition(".")[0] not in sys.stdlib_module_names:
        if file.endswith(".py"):
            digest.update(Path(file).read_bytes())
        digest.update(_distributions(Path(file).parents[module_name.count(".") + (Path(file).stem == "__init__")]))
    return digest.hexdigest()


@cache
def _distributions(folder: Path) -> bytes:
    names = os.fsencode(" ".join(sorted(path.name for path in folder.glob("*-info"))))
    # One that came from git or a folder may change under the same version, so its files' hashes count too.
    records = (path.with_name("RECORD") for path in sorted(folder.glob("*-info/direct_url.json")))
    lines = (line for record in records if record.exists() for line in record.read_bytes().splitlines())
    return names + b"".join(line for line in lines if not line.startswith(b"..") and b"-info/" not in line)
