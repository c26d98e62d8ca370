"""Reads EC2's and STS's form-encoded requests and writes their XML, by botocore's models."""

import base64
from collections.abc import Callable
from datetime import datetime
from typing import Any
from xml.sax.saxutils import escape

from botocore.model import ListShape, OperationModel, Shape, StructureShape

from hostler_sim.aws.calls import ApiError, Json

_SCALARS: dict[str, Callable[[str], object]] = {
    "boolean": lambda text: text == "true",
    "integer": int,
    "long": int,
    "double": float,
    "float": float,
    "blob": base64.b64decode,
}


def parse_request(fields: dict[str, str], model: OperationModel) -> Json:
    tree: Json = {}
    for key, value in fields.items():
        *parents, leaf = key.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = value
    return _parse(tree, model.input_shape) if model.input_shape else {}


def render_reply(reply: Json, model: OperationModel) -> str:
    shape = model.output_shape
    body = _render(reply, shape) if shape else ""
    if shape and (wrapper := shape.serialization.get("resultWrapper")):
        body = _element(wrapper, body)
    return _element(f"{model.name}Response", body)


def render_error(error: ApiError, service: str) -> str:
    detail = _element("Code", escape(error.code)) + _element("Message", escape(error.message))
    if service == "ec2":
        return _element("Response", _element("Errors", _element("Error", detail)))
    return _element("ErrorResponse", _element("Error", detail))


def _parse(node: Any, shape: Shape) -> Any:
    if isinstance(shape, StructureShape):
        return {
            name: _parse(node[field], member)
            for name, member in shape.members.items()
            if (field := _field_name(name, member)) in node
        }
    if isinstance(shape, ListShape):
        return [_parse(node[position], shape.member) for position in sorted(node, key=int)]
    return _SCALARS.get(shape.type_name, str)(node)


def _field_name(name: str, shape: Shape) -> str:
    serialized: str = shape.serialization.get("queryName") or shape.serialization.get("name", name)
    return serialized[0].upper() + serialized[1:]


def _render(value: Any, shape: Shape) -> str:
    if isinstance(shape, StructureShape):
        return "".join(_member(name, item, shape.members[name]) for name, item in value.items())
    if isinstance(shape, ListShape):
        return "".join(_member("member", item, shape.member) for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, datetime) else escape(str(value))


def _member(name: str, value: Any, shape: Shape) -> str:
    return _element(shape.serialization.get("name", name), _render(value, shape))


def _element(name: str, body: str) -> str:
    return f"<{name}>{body}</{name}>"
