"""DeepEval leaves a CSV file to pandas' guesses, which suit numbers and not text.

"None" and "N/A" go missing, "0150" raises, a row with an unquoted comma shifts its columns, and a file from Excel in
Japan or Europe cannot be read. Here each cell is the text that was written, or the error names the line.
"""

import inspect
import json
import os
import threading
import warnings
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from deepeval_ext.csv_files import read_csv
from deepeval_ext.patches.datasets._contexts import ContextCell
from deepeval_ext.patching import Call, Patch, Seam, replace_attribute

_CONTEXTS = {"context", "retrieval_context"}
_JUDGED = {"actual_output", "expected_output", *_CONTEXTS}
# In a column that holds numbers or JSON, or that makes a row a conversation, these words still mean no value.
_NOT_TEXT = {
    *("token_cost", "input_token_count", "output_token_count", "tools_called", "expected_tools"),
    *("additional_metadata", "custom_column_key_values", "expectations", "scenario", "turns"),
}
_NO_VALUE = {"none", "null", "nan", "na", "n/a", "#n/a", "<na>"}
_COMPRESSED = (".gz", ".bz2", ".zip", ".xz", ".zst", ".tar")
_replacing = threading.RLock()


def _cell(text: str, field: str) -> str | None:
    if not text or (field in _NOT_TEXT and text.strip().lower() in _NO_VALUE):
        return None
    if field == "additional_metadata":  # it is saved as JSON, but some loaders read only Python
        with suppress(ValueError):
            return repr(json.loads(text))
    return ContextCell(text) if field in _CONTEXTS else text


def _header_and_rows(pandas: Any, source: Any) -> tuple[list[str], list[list[str]]]:
    if isinstance(source, str | os.PathLike) and not str(source).lower().endswith(_COMPRESSED):
        path = os.path.expanduser(source)
        if os.path.isfile(path):
            return read_csv(path)
    table = pandas.read_csv(source, dtype=str, keep_default_na=False).fillna("")  # a URL, an archive or an open file
    return list(table.columns), table.to_numpy().tolist()


def _check_header(source: Any, header: list[str], names: dict[str, Any]) -> None:
    """`names` maps each field to the column that it is read from."""
    if names["input"] not in header and names.get("scenario") not in header:
        raise ValueError(
            f"{source} has no column {names['input']!r}: its first row is {header}. "
            "Put the column names in the first row, and name the input's with input_col_name."
        )
    by_spelling = {name.lower().replace(" ", "_"): name for name in header}
    for field, name in names.items():
        if header.count(name) > 1:
            warnings.warn(f"{source} has two columns {name!r}. The first is used.", stacklevel=5)
        elif field in _JUDGED and name not in header and (alike := by_spelling.get(name)):
            warnings.warn(f"{source}: {alike!r} is not read, unless you pass it as {field}_col_name.", stacklevel=5)


def _table(pandas: Any, given: dict[str, Any]) -> Any:
    header, rows = _header_and_rows(pandas, given["file_path"])
    names = {
        parameter.removesuffix("_col_name").removesuffix("_key_name"): name
        for parameter, name in given.items()
        if parameter.endswith(("_col_name", "_key_name"))
    } | {"expectations": "expectations"}
    header = [name if name in names.values() else name.strip() for name in header]
    _check_header(given["file_path"], header, names)
    fields = {name: field for field, name in names.items()}
    columns: dict[str, list[str | None]] = {}
    for place, name in enumerate(header):
        columns.setdefault(name, [_cell(row[place], fields.get(name, "")) for row in rows])
    return pandas.DataFrame(columns, dtype=object)


def _load(call: Call) -> Any:
    if not find_spec("pandas"):  # DeepEval says how to install it
        return call.proceed()
    pandas, bound = import_module("pandas"), inspect.signature(call.function).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    table = _table(pandas, bound.arguments)
    # The loaders import pandas as they run and pass it no options, so it is told to take our table for a file.
    with _replacing, ExitStack() as undo:
        stock = pandas.read_csv

        def read_or_pass_on(*args: Any, **kwargs: Any) -> Any:
            return table if args and args[0] is table else stock(*args, **kwargs)

        replace_attribute(undo, pandas, "read_csv", read_or_pass_on)
        return call.proceed(file_path=table)


PATCH = Patch(
    name="csv_loading",
    purpose="A CSV file's cells are loaded as they were written, from Excel in Japan or Europe too",
    seams=tuple(
        Seam(f"EvaluationDataset.add_{kind}_from_csv_file", _load, ("file_path", "input_col_name"), within="dataset")
        for kind in ("goldens", "test_cases")
    ),
)
