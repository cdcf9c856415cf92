r"""Tool calls, traces and schemas go into a prompt as JSON, with all but ASCII escaped.

The judge is shown `\u672d\u5e4c` for 札幌, which costs more tokens and is harder to read. Here it is shown the text.
"""

import json
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import Any

from deepeval_ext.patching import OverridingProxy, Patch, Symbol, replace_attribute, when_imported, wrap
from deepeval_ext.stock import is_deepevals

_SERIALIZE = Symbol("serialize_to_json", since="4.3.1")
_WRITE_PROMPTS = ("metrics", "classifiers", "test_case.llm_test_case")
_WRITE_OTHER_JSON = ("metrics.agent_loop_detection", "metrics.dag.serialization")


def _unescaped(dumps: Callable[..., str], *args: Any, **kwargs: Any) -> str:
    text = dumps(*args, **{"ensure_ascii": False, **kwargs})
    return text.encode(errors="backslashreplace").decode()  # half an emoji stays escaped, or it could not be sent


def _change(undo: ExitStack, module: ModuleType) -> None:
    if vars(module).get("json") is json:
        replace_attribute(undo, module, "json", OverridingProxy(json, dumps=partial(_unescaped, json.dumps)))
    if _SERIALIZE.name in vars(module):
        wrap(undo, module, _SERIALIZE.name, lambda call: _unescaped(call.function, *call.args, **call.kwargs))


def _is_in(name: str, packages: tuple[str, ...]) -> bool:
    return any(is_deepevals(name, package) for package in packages)


def _setup(undo: ExitStack) -> None:
    for name, module in sys.modules.copy().items():
        if is_deepevals(name) and _is_in(name, _WRITE_PROMPTS) and not _is_in(name, _WRITE_OTHER_JSON):
            _change(undo, module)
    when_imported(undo, "deepeval.metrics.agent_judge.agent_judge", _change)


PATCH = Patch(
    name="readable_prompts",
    purpose="Japanese in tool calls, traces and schemas reaches the judge as text, not as escapes",
    setup=_setup,
    uses=(_SERIALIZE,),
    since="2.9.7",
)
