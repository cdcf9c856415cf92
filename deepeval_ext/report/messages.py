"""The last message of an agent's state, which is what a reader means by its input or its output.

A step holds the state as JSON. A case holds Python's `repr` of it: `{'messages': [HumanMessage(content='…', …`.
"""

import ast
import json
import re
from contextlib import suppress
from typing import Any

_STATE = re.compile(r"""\{.*?['"]messages['"]: ?\[""", re.DOTALL)
# Strings come first, so that one that holds something like `<Reason.STOP: 1>` is left alone.
_OBJECT_REPR = re.compile(r"""('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")|<[\w.][^<>]*>""")


def last_message(state: Any) -> str | None:
    """None if this is no such state, or its last message has no text."""
    if isinstance(state, str) and _STATE.match(state):
        state = _parse(state)
    messages = state.get("messages") if isinstance(state, dict) else None
    if not isinstance(messages, list) or not messages:
        return None
    last = messages[-1]
    is_role_and_text = isinstance(last, list) and len(last) == 2
    content = last.get("content") if isinstance(last, dict) else last[1] if is_role_and_text else last
    parts = content if isinstance(content, list) else [content]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    return "\n".join(text for text in texts if isinstance(text, str)) or None


def _parse(text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        return _as_data(ast.parse(_OBJECT_REPR.sub(lambda found: found[1] or "None", text), mode="eval").body)
    return None


def _as_data(node: ast.expr | None) -> Any:
    """The literal parts of an expression, with a call as the dict of its keywords. Nothing is evaluated."""
    if isinstance(node, ast.Dict):
        return {str(_as_data(key)): _as_data(value) for key, value in zip(node.keys, node.values, strict=True)}
    if isinstance(node, ast.List | ast.Tuple):
        return [_as_data(item) for item in node.elts]
    if isinstance(node, ast.Call):
        return {keyword.arg: _as_data(keyword.value) for keyword in node.keywords}
    return node.value if isinstance(node, ast.Constant) else None
