"""A list of contexts in one CSV cell. DeepEval joins them with "|"; if one holds a "|", the cell is a JSON list."""

import json
from contextlib import suppress
from typing import SupportsIndex

BAR = "|"


class Unjoined(list[str]):
    """Written as a list by `json`, and as the same JSON by `csv`."""

    def __str__(self) -> str:
        return json.dumps(self, ensure_ascii=False)


class ContextCell(str):
    """A cell that DeepEval's loaders split into the contexts that were saved."""

    def split(self, sep: str | None = None, maxsplit: SupportsIndex = -1) -> list[str]:
        if BAR in self and self.startswith('["'):
            with suppress(ValueError):
                if self == str(Unjoined(contexts := json.loads(self))):
                    return list(contexts)
        return super().split(sep, maxsplit)
