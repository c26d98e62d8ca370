"""Reading a settings file, and saying everything that is wrong with it at once."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hostler_shared.config.deployment import Config
from hostler_shared.errors import HostlerError

MAX_BYTES = 2_000_000
MAX_DEPTH = 20
MAX_VALUES = 200_000  # with aliases expanded

M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "missing": "is required",
    "tuple_type": "expected a list, such as [a, b]",
    "dict_type": "expected keys and values",
    "model_type": "expected keys and values",
    "int_parsing": "expected a whole number",
    "bool_parsing": "expected true or false",
    "string_type": "expected text; put it in quotes",
}


class ConfigError(HostlerError):
    def __init__(self, source: object, problems: list[str]) -> None:
        super().__init__("\n".join(f"{source}: {problem}" for problem in problems))
        self.problems = problems


def load_config(path: Path) -> Config:
    return parse_config(read_yaml(path), path)


def parse_config(document: object, source: object = "config") -> Config:
    return validate(Config, document, source)


def read_yaml(path: Path) -> Any:
    """The one document in a YAML file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(path, [f"is larger than {MAX_BYTES:,} bytes"])
        if problems := list(_structure_problems(yaml.compose(content, yaml.SafeLoader))):
            raise ConfigError(path, problems)
        return yaml.safe_load(content)
    except OSError as error:
        raise ConfigError(path, [f"cannot be read: {error.strerror}"]) from None
    except RecursionError:
        raise ConfigError(path, [f"is nested more than {MAX_DEPTH} deep"]) from None
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise ConfigError(path, [f"{line}not valid YAML: {error.problem}"]) from None
    except yaml.reader.ReaderError as error:
        problem = f"is not UTF-8 text: {error.reason} at position {error.position}"
        raise ConfigError(path, [problem]) from None
    except (ValueError, KeyError) as error:  # such as the date 2026-13-01, or `!!bool x`
        raise ConfigError(path, [f"not valid YAML: {error}"]) from None


def validate(model: type[M], document: object, source: object) -> M:
    if isinstance(document, dict):  # a heading with nothing under it yet
        document = {key: value for key, value in document.items() if value is not None}
    try:
        return model.model_validate(document)
    except ValidationError as error:
        errors = error.errors()
        problems = (_describe(model, document, each) for each in errors if _is_cause(each, errors))
        raise ConfigError(source, list(dict.fromkeys(problems))) from None


def _structure_problems(root: yaml.Node | None) -> Iterator[str]:
    """Repeated keys, of which YAML would silently keep the last, and runaway aliases."""
    pending = [(root, 0)]
    for count, (node, depth) in enumerate(pending):
        if depth > MAX_DEPTH or count + len(pending) > 2 * MAX_VALUES:
            yield f"is nested more than {MAX_DEPTH} deep, or has over {MAX_VALUES:,} values"
            return
        if isinstance(node, yaml.SequenceNode):
            pending += ((child, depth + 1) for child in node.value)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        yield f"line {key.start_mark.line + 1}: {key.value} is given twice"
                    seen.add(key.value)
                pending.append((child, depth + 1))


def _is_cause(error: ErrorDetails, errors: list[ErrorDetails]) -> bool:
    """A list whose only entry is wrong is also reported as too short, which misleads."""
    return error["type"] != "too_short" or not any(
        other["loc"][:-1] == error["loc"] for other in errors
    )


def _describe(model: type[BaseModel], document: object, error: ErrorDetails) -> str:
    path = [str(part) for part in error["loc"] if not str(part).startswith("[")]
    if error["type"] == "extra_forbidden":
        nearest = difflib.get_close_matches(path[-1].lower(), _keys_beside(model, path), 1, 0.5)
        problem = "unknown key" + (f"; did you mean {nearest[0]}?" if nearest else "")
    else:
        problem = _EXPECTED.get(error["type"]) or (
            error["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
        )
        if isinstance(error["input"], str | int | float):
            problem += f" (found {error['input']!r:.60})"
    match path, document:  # a fault in `defaults` is told once, there, and not for each pool
        case ["pools", name, key, *rest], {"defaults": dict(defaults), "pools": dict(pools)}:
            if _holds(defaults, [key, *rest]) > _holds(pools.get(name), [key, *rest]):
                path = ["defaults", key, *rest]
    return f"{'.'.join(path)}: {problem}" if path else problem


def _holds(document: object, path: list[str]) -> int:
    """How many of the path's keys, from the first, the document has."""
    if path and isinstance(document, dict) and path[0] in document:
        return 1 + _holds(document[path[0]], path[1:])
    return 0


def _keys_beside(model: type[BaseModel], path: list[str]) -> list[str]:
    entry_name_is_next = False
    for part in path[:-1]:
        if not entry_name_is_next and part in model.model_fields:
            annotation = model.model_fields[part].annotation
            model = next(_models_in(annotation), model)
            entry_name_is_next = getattr(annotation, "__origin__", None) is dict
        else:
            entry_name_is_next = False
    return list(model.model_fields)


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
