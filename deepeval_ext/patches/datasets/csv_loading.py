"""DeepEval leaves a CSV file to pandas' guesses, which suit numbers and not text.

"None" and "N/A" go missing, "0150" raises, a row with an unquoted comma shifts its columns, and a file from Excel in
Japan or Europe cannot be read. Columns that it does not know are dropped. Here each cell is the text that was written,
or the error names the line, and those columns become metadata.
"""

import inspect
import json
import os
import re
import threading
import unicodedata
import warnings
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from deepeval_ext.csv_files import read_csv
from deepeval_ext.patches.datasets._contexts import ContextCell
from deepeval_ext.patching import Call, Patch, Seam, replace_attribute

_CONTEXTS = {"context", "retrieval_context"}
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


def _spelling(name: str) -> str:
    """The same for `expected_output`, `Expected Output` and `expectedOutput`."""
    return re.sub(r"[\s_-]", "", unicodedata.normalize("NFKC", name)).casefold()


def _header_and_rows(pandas: Any, source: Any, first_names: set[str]) -> tuple[list[str], dict[int, list[str]]]:
    if isinstance(source, str | os.PathLike) and not str(source).lower().endswith(_COMPRESSED):
        path = os.path.expanduser(source)
        if os.path.isfile(path):
            return read_csv(path, lambda cells: not first_names.isdisjoint(map(_spelling, cells)))
    table = pandas.read_csv(source, dtype=str, keep_default_na=False).fillna("")  # a URL, an archive or an open file
    return list(table.columns), dict(enumerate(table.to_numpy().tolist(), 2))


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


def _read(pandas: Any, given: dict[str, Any], needs_inputs: bool) -> tuple[Any, list[dict[str, str]]]:
    """The table for DeepEval's loader, and what each row has in the columns that it does not know."""
    names = {
        parameter.removesuffix("_col_name").removesuffix("_key_name"): name
        for parameter, name in given.items()
        if parameter.endswith(("_col_name", "_key_name")) and name
    } | {"expectations": "expectations"}
    first_names = {_spelling(names[field]) for field in ("input", "scenario") if field in names}
    header, rows = _header_and_rows(pandas, given["file_path"], first_names)
    places = _places(given["file_path"], header, names)
    for number, row in rows.items():
        if needs_inputs and not any(row[places[field]] for field in ("input", "scenario") if field in places):
            raise ValueError(f"{given['file_path']}, row {number}: it has no input. Fill that in, or delete the row.")
    columns = {names[field]: [_cell(row[place], field) for row in rows.values()] for field, place in places.items()}
    others = {place: name.strip() for place, name in enumerate(header) if name.strip() and place not in places.values()}
    unknown = [{name: text for place, name in others.items() if (text := row[place].strip())} for row in rows.values()]
    return pandas.DataFrame(columns, dtype=object), unknown


def _load(kind: str, call: Call) -> None:
    if not find_spec("pandas"):  # DeepEval says how to install it
        call.proceed()
        return
    pandas, bound = import_module("pandas"), inspect.signature(call.function).bind(*call.args, **call.kwargs)
    bound.apply_defaults()
    table, unknown = _read(pandas, bound.arguments, needs_inputs=kind == "goldens")
    # The loaders import pandas as they run and pass it no options, so it is told to take our table for a file.
    with _replacing, ExitStack() as undo:
        stock = pandas.read_csv

        def read_or_pass_on(*args: Any, **kwargs: Any) -> Any:
            return table if args and args[0] is table else stock(*args, **kwargs)

        replace_attribute(undo, pandas, "read_csv", read_or_pass_on)
        call.proceed(file_path=table)
    for loaded, cells in zip(reversed(getattr(call.instance, kind)), reversed(unknown), strict=False):
        name = "additional_metadata" if "additional_metadata" in vars(loaded) else "metadata"
        if cells:
            setattr(loaded, name, cells | (getattr(loaded, name) or {}))


_TAKES = ("file_path", "input_col_name")

PATCH = Patch(
    name="csv_loading",
    purpose="A CSV file's cells are loaded as they were written, from Excel in Japan or Europe too",
    seams=tuple(
        Seam(f"EvaluationDataset.add_{kind}_from_csv_file", partial(_load, kind), _TAKES, within="dataset")
        for kind in ("goldens", "test_cases")
    ),
)
