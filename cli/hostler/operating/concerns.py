"""Concerns, for a terminal."""

from collections.abc import Sequence

from hostler.operating.text import line, table
from hostler_shared.api.concerns import Concern


def describe_concerns(title: str, concerns: Sequence[Concern]) -> list[str]:
    """A row for each concern, with its remedy beneath. An older server sends no remedy."""
    lines = [title] if concerns else []
    rows = table([(each.subject, each.cause, each.text) for each in concerns], indent="  ")
    for row, concern in zip(rows, concerns, strict=True):
        lines.append(row)
        if concern.remedy:
            lines.append(f"    {line(concern.remedy)}")
    return lines
