"""DeepEval writes its two snapshots of a run with `json.dump`, which never uses the C encoder.

Here they go through it, one case at a time. The bytes are the same.
"""

from collections.abc import Iterator
from typing import Any

from deepeval_ext.patching import Args, Kwargs, Patch, Seam


def _iterencode(wrapped: Any, encoder: Any, args: Args, kwargs: Kwargs) -> Any:
    if len(args) > 1 or kwargs or encoder.indent is not None or encoder.sort_keys:
        return wrapped(*args, **kwargs)
    return _pieces(encoder, args[0])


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
    seams=(Seam("TestRunEncoder.iterencode", _iterencode, within="test_run", since="2.9.7"),),
)
