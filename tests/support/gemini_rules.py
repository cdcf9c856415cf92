"""What Gemini refuses in a schema.

`responseJsonSchema` follows the field's reference text, as Google ships it in the google-genai package;
`responseSchema` follows Vertex AI's reference for `Schema`. Where those say only that a keyword is not supported, the
service may ignore it. It is refused here all the same, because an ignored keyword is meaning lost.
"""

JSON_SCHEMA_KEYWORDS = {
    *("$id", "$defs", "$ref", "$anchor", "type", "format", "title", "description", "enum", "items", "prefixItems"),
    *("minItems", "maxItems", "minimum", "maximum", "anyOf", "oneOf", "properties", "additionalProperties"),
    *("required", "propertyOrdering"),
}
OPENAPI_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "items", "minItems", "maxItems", "minimum"),
    *("maximum", "anyOf", "properties", "required", "propertyOrdering", "property_ordering"),
}
_OPENAPI_TYPES = [None, "string", "number", "integer", "boolean", "array", "object"]


def nodes(schema):
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        listed = [child for key in ("anyOf", "oneOf", "prefixItems") for child in schema.get(key, ())]
        for child in (*named, *listed, schema.get("items"), schema.get("additionalProperties")):
            yield from nodes(child)


def json_schema_faults(schema):
    for node in nodes(schema):
        yield from (f"{keyword} is not supported" for keyword in node.keys() - JSON_SCHEMA_KEYWORDS)
        if "$ref" in node and any(not keyword.startswith("$") for keyword in node):
            yield "$ref allows nothing beside it"
        if any(type(option) not in (str, int, float) for option in node.get("enum", ())):
            yield "enum is for strings and numbers"


def openapi_faults(schema):
    for node in nodes(schema):
        yield from (f"{keyword} is not supported" for keyword in node.keys() - OPENAPI_KEYWORDS)
        if not node.get("type") and "anyOf" not in node:
            yield "a schema needs a type"
        if node.get("type") == _OPENAPI_TYPES.index("object") and not node.get("properties"):
            yield "an object needs properties"


def from_openapi(schema):
    """The JSON Schema that means the same. On the wire, a type is a number or a name in capitals."""
    node = {key: value for key, value in schema.items() if key not in ("nullable", "propertyOrdering")}
    node["type"] = node["type"].lower() if isinstance(node["type"], str) else _OPENAPI_TYPES[node["type"]]
    if "items" in node:
        node["items"] = from_openapi(node["items"])
    if "properties" in node:
        node["properties"] = {name: from_openapi(field) for name, field in node["properties"].items()}
    return {"anyOf": [node, {"type": "null"}]} if schema.get("nullable") else node
