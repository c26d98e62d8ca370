"""Concerns, for a terminal."""

from collections.abc import Sequence

from hostler.operating.text import line, table
from hostler_shared.api.concerns import Concern


def describe_concerns(title: str, concerns: Sequence[Concern]) -> list[str]:
    """A row for each concern, with any output and its remedy beneath."""
    lines = [title] if concerns else []
    heads = [(each.subject, each.cause, each.text.partition("\n")[0]) for each in concerns]
    for row, concern in zip(table(heads, indent="  "), concerns, strict=True):
        lines.append(row)
        output = concern.text.partition("\n")[2]
        lines += (f"    | {line(each)}".rstrip() for each in output.splitlines())
        if concern.remedy:  # An older server sends none.
            lines.append(f"    {line(concern.remedy)}")
    return lines
