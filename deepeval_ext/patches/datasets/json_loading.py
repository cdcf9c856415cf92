"""A JSON file that starts with a byte-order mark, as Windows tools write one, is refused as invalid JSON.

Here the mark is skipped.
"""

from typing import Any

from deepeval_ext.patching import Call, Patch, Seam


def _skip_the_mark(call: Call) -> Any:
    return call.proceed(encoding_type="utf-8-sig") if call["encoding_type"] == "utf-8" else call.proceed()


def _seam(loader: str, since: str = "0") -> Seam:
    return Seam(f"EvaluationDataset.{loader}", _skip_the_mark, ("encoding_type",), within="dataset", since=since)


PATCH = Patch(
    name="json_loading",
    purpose="A JSON or JSONL dataset may start with a byte-order mark",
    seams=(
        _seam("add_goldens_from_json_file"),
        _seam("add_test_cases_from_json_file"),
        _seam("add_goldens_from_jsonl_file", since="3.9.9"),
    ),
)
