"""The column "On" in patches.md. Run this file under a pin to bring it up to date for that pin."""

import re
from importlib.metadata import version

from sandbox import REPOSITORY
from switches import states

from deepeval_ext.cli.doctor import PINS

DOCUMENT = REPOSITORY / "patches.md"
ROW = re.compile(r"^\| `(?P<name>\w+)` \| (?P<releases>[^|]*) \|", re.MULTILINE)
_APPLIES = {"applied": True, "not needed": False}


def _cell(pins):
    first, last = min(pins, key=PINS.index), max(pins, key=PINS.index)
    assert len(pins) == PINS.index(last) - PINS.index(first) + 1, f"{pins} is no range"
    if last == PINS[-1]:
        return "all" if first == PINS[0] else f"{first}+"
    return first if first == last else f"{first}–{last}"


def _pins(cell):
    ranges = (set(PINS[start:end]) for end in range(len(PINS) + 1) for start in range(end))
    return {_cell(pins): pins for pins in ranges}[cell]


def up_to_date(text):
    def row(found):
        pins, this = _pins(found["releases"]), {version("deepeval")}
        return f"| `{found['name']}` | {_cell(pins | this if _APPLIES[states()[found['name']]] else pins - this)} |"

    return ROW.sub(row, text)


if __name__ == "__main__":
    DOCUMENT.write_text(up_to_date(DOCUMENT.read_text(encoding="utf-8")), encoding="utf-8")
