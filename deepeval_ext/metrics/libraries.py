"""Telling installed code from the user's own."""

import os
import site
import sys
import sysconfig
from functools import lru_cache
from pathlib import Path


def is_library(cls: type) -> bool:
    """Whether a class is installed code rather than the user's own. A notebook's classes are the user's."""
    return is_library_module(cls.__module__)


def is_library_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if name == "__main__" or not isinstance(file, str):
        return name.partition(".")[0] in sys.stdlib_module_names
    return is_library_file(file)


@lru_cache(maxsize=8192)
def is_library_file(file: str) -> bool:
    return file.startswith(("<frozen ", *library_folders())) or "site-packages" in Path(file).parts


@lru_cache(maxsize=1)
def library_folders() -> tuple[str, ...]:
    folders = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), *site.getsitepackages()]
    folders.append(str(Path(__file__).parents[1]))  # this package, even when it is installed editable
    return tuple(os.path.join(folder, "") for folder in folders)
