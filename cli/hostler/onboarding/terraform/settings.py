"""One entry's settings, which remember those that were read."""

from collections.abc import Iterator
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from hostler.onboarding.terraform.expressions import Unresolved, is_resolved

# Terraform converts between numbers and text by itself.
_AS_TERRAFORM = ConfigDict(coerce_numbers_to_str=True)
_EMPTY: tuple[object, ...] = (None, "", [], {})


class Unusable(Exception):
    """A setting has no value that can be carried over. The message never quotes it."""


class Settings:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self._read: set[str] = set()

    def get(self, kind: Any, *paths: str) -> Any:
        """The first of the paths that has a value. Each is a spelling of the same setting."""
        self._read.update(paths)
        for path in paths:
            if (value := self._at(path)) in _EMPTY:
                continue
            if not is_resolved(value):
                raise Unusable(f"`{path}` is a secret, a placeholder, or computed by Terraform")
            try:
                return TypeAdapter(kind, config=_AS_TERRAFORM).validate_python(value)
            except ValidationError as error:
                raise Unusable(f"`{path}` is not valid: {error.errors()[0]['msg']}") from None
        return None

    def has(self, path: str) -> bool:
        return self._at(path) not in _EMPTY

    def length(self, path: str) -> int:
        value = self._at(path)
        return len(value) if isinstance(value, list) else 0

    def unread(self) -> Iterator[str]:
        return self._unread("", self._values)

    def _at(self, path: str) -> object:
        value: object = self._values
        for step in path.split("."):
            if not isinstance(value, dict | list):
                return None if value in _EMPTY else Unresolved()
            value = _members(value).get(step)
        return value

    def _unread(self, prefix: str, values: dict[str, Any] | list[Any]) -> Iterator[str]:
        for key, value in _members(values).items():
            path = prefix + key
            if path in self._read or value in _EMPTY:
                continue
            if not any(each.startswith(f"{path}.") for each in self._read):
                yield path
            elif isinstance(value, dict | list):
                yield from self._unread(f"{path}.", value)


def _members(values: dict[str, Any] | list[Any]) -> dict[str, Any]:
    if isinstance(values, dict):
        return values
    return {str(index): each for index, each in enumerate(values)}
