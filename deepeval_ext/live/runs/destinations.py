"""Where a run is saved, by DeepEval's own settings."""

import os
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from deepeval_ext.patching import Symbol
from deepeval_ext.stock import installed_release
from deepeval_ext.storage.folders import DataFolder, Destination

_IS_READ_ONLY = Symbol("is_read_only_env", "utils", since="3.9.7")
_STORE_MODE = Symbol("resolve_local_store_mode", "evaluate.local_store", since="4.3.1")
_HIDDEN_DIR = Symbol("HIDDEN_DIR", "constants", since="2.9.7")
SYMBOLS = (_IS_READ_ONLY, _STORE_MODE, _HIDDEN_DIR)


def destination(
    project: Path, folder: Any = None, subfolder: str | None = None, base: Path | None = None
) -> Destination:
    """Where a run goes: `folder` and `subfolder` as in `DisplayConfig`, from `base`; the rest as in the settings."""
    home, named = DataFolder(project), DataFolder(base or project).named_folder(folder)
    if named and subfolder:
        named /= subfolder
    if _STORE_MODE.is_in_this_release and _store_mode() == "sqlite":
        named = None  # the results folder is for DeepEval's database
    read_only = _is_read_only()
    file_name = Destination.file_name if installed_release() >= (3, 9, 9) else "%Y%m%d_%H%M%S"
    return Destination(home, named or (None if read_only else home.runs), file_name, read_only)


def make_deepevals_folder() -> None:
    """DeepEval's other files rely on the folder that saving its temp file would have made."""
    if _HIDDEN_DIR.value and not _is_read_only():
        with suppress(OSError):
            os.makedirs(_HIDDEN_DIR.value, exist_ok=True)


def _is_read_only() -> bool:
    return bool(_IS_READ_ONLY.value() if _IS_READ_ONLY.value else os.environ.get("DEEPEVAL_FILE_SYSTEM") == "READ_ONLY")


def _store_mode() -> Any:
    import_module("deepeval.evaluate.local_store")  # which DeepEval loads only to save
    return _STORE_MODE.value()
