"""The tags that a guest reads from its instance metadata, which can trail the real ones."""

from collections import deque
from collections.abc import Mapping

TagChanges = Mapping[str, str | None]  # None deletes the tag


class MetadataTags:
    """The view of one instance between a start and the next stop."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self._shown: dict[str, str | None] = dict(tags)
        self._waiting = deque[TagChanges]()

    def get(self, key: str) -> str | None:
        return self._shown.get(key)

    def queue(self, changes: TagChanges) -> None:
        self._waiting.append(changes)

    def show_next(self) -> None:
        """Changes show in the order in which they were made, whatever the order of their timers."""
        self._shown.update(self._waiting.popleft())
