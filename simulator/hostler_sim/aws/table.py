"""Resources of one kind, indexed by id and by tag so that listings need no full scan."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from hostler_sim.aws.resources import Resource, Tags

R = TypeVar("R", bound=Resource)


class Table(Generic[R]):
    def __init__(self, not_found_code: str) -> None:
        self.not_found_code = not_found_code
        self.by_id: dict[str, R] = {}
        self._by_tag: dict[tuple[str, str], dict[str, R]] = {}

    def add(self, resource: R) -> None:
        self.by_id[resource.id] = resource
        for tag in resource.tags.items():
            self._by_tag.setdefault(tag, {})[resource.id] = resource

    def remove(self, resource: R) -> None:
        del self.by_id[resource.id]
        for tag in resource.tags.items():
            self._unindex(resource, tag)

    def tag(self, resource: R, tags: Tags) -> None:
        self.untag(resource, tags)
        resource.tags.update(tags)
        for tag in tags.items():
            self._by_tag.setdefault(tag, {})[resource.id] = resource

    def untag(self, resource: R, keys: Iterable[str]) -> None:
        for key in keys:
            if key in resource.tags:
                self._unindex(resource, (key, resource.tags.pop(key)))

    def tagged(self, key: str, value: str) -> dict[str, R]:
        return self._by_tag.get((key, value), {})

    def _unindex(self, resource: R, tag: tuple[str, str]) -> None:
        del self._by_tag[tag][resource.id]
        if not self._by_tag[tag]:
            del self._by_tag[tag]
