"""The table in patches.md. Run this file under a pin to rewrite it, with that pin's column brought up to date."""

import re
from importlib.metadata import version

from sandbox import REPOSITORY
from switches import states

from deepeval_ext.cli.doctor import PINS
from deepeval_ext.patches import discover

DOCUMENT = REPOSITORY / "patches.md"
_TABLE = re.compile(r"^\| Patch \|.*?\n(?!\|)", re.DOTALL | re.MULTILINE)
_MARKS = {"applied": "✓", "not needed": "–"}


def up_to_date(text):
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in _TABLE.search(text)[0].splitlines()[2:]]
    listed = {re.search(r"\w+", row[0])[0]: dict(zip(PINS, row[2:], strict=False)) for row in rows}
    table = [["Patch", "Purpose", *PINS], ["---"] * (len(PINS) + 2)]
    for patch in sorted(discover(), key=lambda patch: (not patch.required, patch.name)):
        marks = listed.get(patch.name, {}) | {version("deepeval"): _MARKS[states()[patch.name]]}
        name = f"[{patch.name}](#{patch.name})" + " (required)" * patch.required
        table.append([name, patch.purpose, *(marks.get(pin, "?") for pin in PINS)])
    return _TABLE.sub(lambda _: "".join(f"| {' | '.join(row)} |\n" for row in table), text, count=1)


if __name__ == "__main__":
    DOCUMENT.write_text(up_to_date(DOCUMENT.read_text(encoding="utf-8")), encoding="utf-8")
