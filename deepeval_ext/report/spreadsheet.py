"""CSV that Excel opens properly: Japanese stays Japanese, and text never runs as a formula."""

import csv
import json
from collections import Counter
from pathlib import Path
from typing import Any

from deepeval_ext.results.run import SavedRun
from deepeval_ext.text import FORMULA, printable

LONGEST_CELL = 32_000  # Excel holds 32,767 characters in a cell, and spills any more over the next rows
MOST_COLUMNS = 200  # or a metric whose keys differ in every case would make the file rows × rows


def write_csv(run: SavedRun, path: Path) -> None:
    rows = run.rows()
    uses = Counter(column for row in rows for column in row)
    common = {column for column, _ in uses.most_common(MOST_COLUMNS)}
    columns = [column for column in uses if column in common]
    overflows = len(columns) < len(uses)
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(cell, [*columns, "other"] if overflows else columns))
        for row in rows:
            cells = [row.pop(column, None) for column in columns]
            if overflows:
                cells.append(json.dumps(row, ensure_ascii=False) if row else None)
            writer.writerow(map(cell, cells))


def cell(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = printable(value)
    if len(text) > LONGEST_CELL // 2 and len(units := text.encode("utf-16-le")) > 2 * LONGEST_CELL:
        kept = units[: 2 * LONGEST_CELL].decode("utf-16-le", "ignore")  # Excel counts an emoji as two
        text = f"{kept}… [cut to fit a cell; an export to .jsonl has all {len(value):,} characters]"
    return f"'{text}" if FORMULA.match(text) else text
