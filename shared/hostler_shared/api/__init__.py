"""The documents that services read from each other's REST APIs. Fields are only ever added."""

from datetime import UTC, datetime
from typing import Annotated, Any

from fastapi import Query
from pydantic import BeforeValidator, Field, PlainSerializer, WithJsonSchema


def iso_time(epoch: float) -> str:
    text = datetime.fromtimestamp(epoch, UTC).isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def _epoch(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    time = datetime.fromisoformat(value)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


Timestamp = Annotated[
    float,
    Field(ge=0, lt=2**37),
    BeforeValidator(_epoch),
    PlainSerializer(iso_time, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
"""Epoch seconds in code, ISO 8601 on the wire."""

Name = Annotated[str, Field(pattern=r"^[\w./-]+$", max_length=255)]
"""The name of a pool, scope, lease or machine."""

Limit = Annotated[int, Query(ge=1, le=1000, description="The most entries on one page.")]
