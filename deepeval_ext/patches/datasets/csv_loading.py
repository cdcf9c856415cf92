"""DeepEval leaves a CSV file to pandas' guesses, which suit numbers and not text.

"None" and "N/A" go missing, "0150" raises, a row with an unquoted comma shifts its columns, and a file from Excel in
Japan or Europe cannot be read. Columns that it does not know are dropped. Here each cell is the text that was written,
or the error names the line, and those columns become metadata.
"""

import ast
import inspect
import json
import os
import re
import threading
import unicodedata
import warnings
from contextlib import ExitStack, suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from deepeval_ext.csv_files import read_csv
from deepeval_ext.patches.datasets._contexts import ContextCell
from deepeval_ext.patching import Call, Patch, Seam, replace_attribute

_CONTEXTS = {"context", "retrieval_context"}
_METADATA = "additional_metadata"
# In a column that holds numbers or JSON, or that makes a row a conversation, these words still mean no value.
_NOT_TEXT = {
    *("token_cost", "input_token_count", "output_token_count", "tools_called", "expected_tools"),
    *(_METADATA, "custom_column_key_values", "expectations", "scenario", "turns"),
}
_NO_VALUE = {"none", "null", "nan", "na", "n/a", "#n/a", "<na>"}
_COMPRESSED = (".gz", ".bz2", ".zip", ".xz", ".zst", ".tar")
_replacing = threading.RLock()


def _cell(text: str, field: str) -> str | None:
    if not text or (field in _NOT_TEXT and text.strip().lower() in _NO_VALUE):
        return None
    return ContextCell(text) if field in _CONTEXTS else text


def _metadata(text: str | None, other_columns: dict[str, str]) -> str | None:
    """It is saved as JSON, but some loaders read only Python."""
    for parse in (json.loads, ast.literal_eval) if text or other_columns else ():
        with suppress(ValueError, SyntaxError, TypeError):
            return repr(other_columns | parse(text or "{}"))
    return text


def _spelling(name: str) -> str:
    """The same for `expected_output`, `Expected Output` and `expectedOutput`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def _header_and_rows(pandas: Any, source: Any, first_names: set[str]) -> tuple[list[str], list[list[str]]]:
    if isinstance(source, str | os.PathLike) and not str(source).lower().endswith(_COMPRESSED):
        path = os.path.expanduser(source)
        if os.path.isfile(path):
            header, rows = read_csv(path, lambda cells: not first_names.isdisjoint(map(_spelling, cells)))
            return header, list(rows.values())
    table = pandas.read_csv(source, dtype=str, keep_default_na=False).fillna("")  # a URL, an archive or an open file
    return list(table.columns), table.to_numpy().tolist()


def _places(source: Any, header: list[str], names: dict[str, str]) -> dict[str, int]:
    """The column of each field that has one. `names` are those that the loader looks for."""
    places = {field: header.index(name) for field, name in names.items() if name in header}
    for field, name in names.items():
        alike = [place for place, each in enumerate(header) if _spelling(each) == _spelling(name)]
        # Beside an input, a column "Scenario" is taken for a note, which must not make each row a conversation.
        if (free := set(alike) - set(places.values())) and not (field == "scenario" and "input" in places):
            places.setdefault(field, min(free))
        if header.count(name) > 1:
            warnings.warn(f"{source} has two columns {name!r}. The first is used.", stacklevel=5)
    if not places.keys() & {"input", "scenario"}:
        raise ValueError(
            f"{source} has no column {names.get('input')!r}: its first row is {header}. "
            "Name the input's column with input_col_name."
        )
    return places


def _table(pandas: Any, given: dict[str, Any]) -> Any:
    names = {
        parameter.removesuffix("_col_name").removesuffix("_key_name"): name
        for parameter, name in given.items()
        if parameter.endswith(("_col_name", "_key_name")) and name
    } | {"expectations": "expectations"}
    first_names = {_spelling(names[field]) for field in ("input", "scenario") if field in names}
    header, rows = _header_and_rows(pandas, given["file_path"], first_names)
    places = _places(given["file_path"], header, names)
    columns = {names[field]: [_cell(row[place], field) for row in rows] for field, place in places.items()}
    others = {place: name.strip() for place, name in enumerate(header) if name.strip() and place not in places.values()}
    columns[names[_METADATA]] = [
        _metadata(text, {name: row[place] for place, name in others.items() if row[place]})
        for text, row in zip(columns.get(names[_METADATA], [None] * len(rows)), rows, strict=True)
    ]
    return pandas.DataFrame(columns, dtype=object)


def _load(call: Call) -> Any:
    if not find_spec("pandas"):  # DeepEval says how to install it
        return call.proceed()
    pandas, bound = import_module("pandas"), inspect.signature(call.function).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    metadata = {f"{_METADATA}_col_name": call[f"{_METADATA}_col_name"] or _METADATA}
    table = _table(pandas, bound.arguments | metadata)
    # The loaders import pandas as they run and pass it no options, so it is told to take our table for a file.
    with _replacing, ExitStack() as undo:
        stock = pandas.read_csv

        def read_or_pass_on(*args: Any, **kwargs: Any) -> Any:
            return table if args and args[0] is table else stock(*args, **kwargs)

        replace_attribute(undo, pandas, "read_csv", read_or_pass_on)
        return call.proceed(file_path=table, **metadata)


_TAKES = ("file_path", "input_col_name", f"{_METADATA}_col_name")

PATCH = Patch(
    name="csv_loading",
    purpose="A CSV file's cells are loaded as they were written, from Excel in Japan or Europe too",
    seams=tuple(
        Seam(f"EvaluationDataset.add_{kind}_from_csv_file", _load, _TAKES, within="dataset")
        for kind in ("goldens", "test_cases")
    ),
)
