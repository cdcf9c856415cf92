"""DeepEval writes its two snapshots of a run with `json.dump`, which never uses the C encoder.

Here they go through it, one case at a time. The bytes are the same.
"""

from collections.abc import Iterator
from typing import Any

from deepeval_ext.patching import Call, Patch, Seam


def _iterencode(call: Call) -> Any:
    encoder = call.instance
    if len(call.args) + len(call.kwargs) > 1 or encoder.indent is not None or encoder.sort_keys:
        return call.proceed()
    return _pieces(encoder, call["o"])


def _pieces(encoder: Any, value: Any) -> Iterator[str]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        for position, item in enumerate(value):
            yield (encoder.item_separator if position else "[") + encoder.encode(item)
        yield "]"
    elif isinstance(value, dict) and value.keys() & {"testCases", "testRunData"}:
        for position, (key, item) in enumerate(value.items()):
            yield (encoder.item_separator if position else "{") + encoder.encode(key) + encoder.key_separator
            yield from _pieces(encoder, item)
        yield "}"
    else:
        yield encoder.encode(value)


PATCH = Patch(
    name="snapshot_speed",
    purpose="DeepEval's own snapshots of a run are written by the C encoder",
    seams=(Seam("TestRunEncoder.iterencode", _iterencode, ("o",), within="test_run", since="2.9.7"),),
)
