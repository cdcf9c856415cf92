"""A reply model's JSON Schema, cut down to the part that every provider accepts.

Gemini accepts the least, so its documented subset is the common one. A constraint outside it moves into the
description, where the judge still reads it; the reply is validated against the model itself in any case.
"""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]

_KEPT = ("type", "description", "required", "minItems", "maxItems", "minimum", "maximum")
_DROPPED = ("$defs", "title", "default", "discriminator")


class Inexpressible(Exception):
    """The provider's schemas cannot say this, so the prompt has to."""


def portable(model: type[BaseModel]) -> Schema:
    source = model.model_json_schema()
    schema = _simplified(source, source.get("$defs", {}), ())
    if "properties" not in schema:
        raise Inexpressible("a tool's arguments must be an object with named fields")
    # The title names a tool or a response format, where only these characters are allowed.
    return {"title": re.sub(r"[^A-Za-z0-9_]", "_", model.__name__)[:64].strip("_") or "Reply", **schema}


def is_closed(schema: Schema) -> bool:
    """Whether every value has one declared shape: no free-form dict, `Any` or tuple."""
    return all(
        ("type" in node or "anyOf" in node)
        and (node.get("type") != "object" or (node.get("properties") and not node.get("additionalProperties")))
        and (node.get("type") != "array" or "items" in node)
        for node in _nodes(schema)
    )


def as_strict(schema: Schema) -> Schema | None:
    """A closed schema for OpenAI's strict mode, which requires every field. None if one of them cannot be null."""
    strict = copy.deepcopy(schema)
    for node in _nodes(strict):
        if fields := node.get("properties"):
            optional = fields.keys() - node.get("required", ())
            if any({"type": "null"} not in fields[name].get("anyOf", ()) for name in optional):
                return None
            node |= {"required": list(fields), "additionalProperties": False}
    return strict


def as_openapi(schema: Schema) -> Schema:
    """A closed schema for Vertex AI's older `responseSchema`, which has no null type and only string enums."""
    node = dict(schema)
    if options := node.pop("anyOf", None):
        others = [option for option in options if option.get("type") != "null"]
        if len(others) != 1:
            raise Inexpressible("a union")
        node = {**others[0], **node, "nullable": True}
    node.pop("additionalProperties", None)  # its objects are closed already
    if node.get("type") in (None, "null") or ("enum" in node and node["type"] != "string"):
        raise Inexpressible("a value that is null, or an enum of other things than strings")
    if node.keys() & {"minItems", "maxItems"}:
        raise Inexpressible("a list's length, which ChatVertexAI fails to send")
    if "items" in node:
        node["items"] = as_openapi(node["items"])
    if "properties" in node:
        node["properties"] = {name: as_openapi(field) for name, field in node["properties"].items()}
        node["property_ordering"] = list(node["properties"])  # they travel as a map, which has no order
    return node


def schema_instruction(model: type[BaseModel]) -> str:
    schema = json.dumps(model.model_json_schema(), ensure_ascii=False)
    return f"Reply with nothing but JSON that is valid under this JSON Schema:\n{schema}"


def _simplified(node: Schema, definitions: Schema, inside: tuple[str, ...]) -> Schema:
    if reference := node.get("$ref"):
        if reference in inside:
            raise Inexpressible("a model that contains itself")
        beside = {key: value for key, value in node.items() if key != "$ref"}
        return _simplified(definitions[reference.rpartition("/")[2]] | beside, definitions, (*inside, reference))

    def inner(child: Any) -> Any:
        return child if isinstance(child, bool) else _simplified(child, definitions, inside)

    schema: Schema = {}
    described: Schema = {}
    for key, value in node.items():
        if key == "const":
            key, value = "enum", [value]
        if key in _KEPT or (key == "enum" and all(type(option) in (str, int, float) for option in value)):
            schema[key] = value
        elif key == "properties":
            schema[key] = {name: inner(field) for name, field in value.items()}
        elif key in ("items", "additionalProperties"):
            schema[key] = inner(value)
        elif key in ("anyOf", "oneOf", "prefixItems"):
            schema["anyOf" if key == "oneOf" else key] = [inner(option) for option in value]
        elif key not in _DROPPED:
            described[key] = value
    if described:
        schema["description"] = f"{schema.get('description', '')} {json.dumps(described, ensure_ascii=False)}".strip()
    return schema


def _nodes(schema: Schema) -> Iterator[Schema]:
    yield schema
    items = [schema["items"]] if isinstance(schema.get("items"), dict) else []
    for child in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *items):
        yield from _nodes(child)
