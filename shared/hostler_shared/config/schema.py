"""The JSON Schema of hostler.yaml as it is written, before `defaults` is applied."""

from typing import Any

from hostler_shared.config.deployment import Config


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema()
    definitions, pool = schema["$defs"], {"$ref": "#/$defs/PoolConfig"}
    # Any of these may come from `defaults` instead, which a schema cannot follow.
    del definitions["PoolConfig"]["required"], definitions["DataDisk"]["required"]
    schema["properties"]["defaults"] = {"description": "Any pool key, for every pool.", **pool}
    schema["properties"]["pools"]["additionalProperties"] = {"anyOf": [pool, {"type": "null"}]}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Hostler"}
