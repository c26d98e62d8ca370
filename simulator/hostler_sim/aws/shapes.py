"""botocore's models of the services, and a check of replies against them."""

from functools import cache
from typing import Any

from botocore.model import ListShape, OperationModel, ServiceModel, Shape, StructureShape
from botocore.session import Session
from botocore.validate import ParamValidator

from hostler_sim.aws.calls import Json


class MalformedReply(Exception):
    """The simulator answered in a way that AWS's model does not allow."""


@cache
def session() -> Session:
    """The process shares a session, since loading EC2's model is slow. It ignores AWS_PROFILE."""
    return Session(session_vars={"profile": (None, None, None, None)})


@cache
def service_model(service: str) -> ServiceModel:
    return session().get_service_model(service)


@cache
def operation_model(service: str, operation: str) -> OperationModel:
    return service_model(service).operation_model(operation)


def shape_problems(value: Json, shape: Shape | None) -> str:
    """Describe any unknown, missing or wrongly typed members. Empty means there are none."""
    if shape is None:
        return f"Unknown parameters: {', '.join(value)}" if value else ""
    return str(ParamValidator().validate(value, shape).generate_report())


def validate_reply(service: str, operation: str, reply: Json) -> None:
    shape = operation_model(service, operation).output_shape
    if problems := shape_problems(reply, shape):
        raise MalformedReply(f"{operation}: {problems}")
    if shape:
        _validate_enums(reply, shape)


def _validate_enums(value: Any, shape: Shape) -> None:
    if isinstance(shape, StructureShape):
        for name, member in value.items():
            _validate_enums(member, shape.members[name])
    elif isinstance(shape, ListShape):
        for member in value:
            _validate_enums(member, shape.member)
    elif shape.name == "InstanceType" or value == "failing-detached":
        return  # botocore lacks new instance types, and this documented state of a root replacement
    elif value not in shape.metadata.get("enum", [value]):
        raise MalformedReply(f"{value!r} is not a {shape.name}")
