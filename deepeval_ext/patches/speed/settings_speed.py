"""DeepEval asks for its settings several times per case, and each time hashes the environment and opens a file.

Here the hash is reused for as long as the environment and that file are unchanged.
"""

import os
from typing import Any

from deepeval_ext.patching import Call, Patch, Seam, Symbol

_FOLDER, _KEY_FILE = Symbol("HIDDEN_DIR", "constants"), Symbol("KEY_FILE", "constants")

_last: tuple[Any, Any, str] | None = None


def _key_file_state() -> Any:
    try:
        stat = os.stat(f"{_FOLDER.value}/{_KEY_FILE.value}")
    except OSError:
        return None
    return stat.st_ino, stat.st_mtime_ns, stat.st_size


def _env_fingerprint(call: Call) -> Any:
    global _last
    # Decoding the environment is the cost, so its undecoded store is compared, where `os.environ` has one.
    environment, key_file, last = getattr(os.environ, "_data", os.environ), _key_file_state(), _last
    if last is None or last[0] != environment or last[1] != key_file:
        before = dict(environment)
        last = _last = before, key_file, call.proceed()
    return last[2]


PATCH = Patch(
    name="settings_speed",
    purpose="DeepEval's settings are not hashed again while the environment is unchanged",
    seams=(Seam("_calc_env_fingerprint", _env_fingerprint, within="config", since="3.9.7"),),
    uses=(_FOLDER, _KEY_FILE),
)
