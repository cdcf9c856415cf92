"""What every object in a run file has in common. Attributes are its keys in snake case, and unknown keys are kept."""

import json
import math
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict
from pydantic.alias_generators import to_camel


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


# Stock writes NaN where a metric divided by zero; that is no figure.
Number = Annotated[float, AfterValidator(lambda value: value if math.isfinite(value) else None)] | None
# A traced function may return anything, and stock saves it as the case's output.
Text = Annotated[str, BeforeValidator(as_text)] | None
Moment = Annotated[datetime, AfterValidator(lambda value: value if value.tzinfo else value.astimezone())] | None


class SavedObject(BaseModel):
    model_config = ConfigDict(extra="allow", alias_generator=to_camel, defer_build=True)

    def as_written(self, without: set[str] | None = None) -> dict[str, Any]:
        """The keys that were read or set, as the file spells them."""
        return self.model_dump(by_alias=True, exclude_unset=True, exclude=without)
