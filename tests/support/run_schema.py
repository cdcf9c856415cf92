"""The JSON Schema of a run file. Run as a script, this rewrites the published copy."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from deepeval_ext import results
from deepeval_ext.results.run import SavedRun

PUBLISHED = Path(results.__file__).with_name("run.schema.json")


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def schema_text() -> str:
    schema = SavedRun.model_json_schema(schema_generator=_WithoutFieldTitles)
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=2) + "\n"


if __name__ == "__main__":
    PUBLISHED.write_text(schema_text(), encoding="utf-8")
