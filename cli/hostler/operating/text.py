"""Laying out reports for a terminal. Whatever passes through here is safe to print."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from hostler.options import printable

NONE = "-"


def line(text: object) -> str:
    """Escape text, so that a job's name cannot move the cursor or forge a line of the report."""
    return printable(text).replace("\n", "\\n")


def table(rows: Iterable[Sequence[object]], indent: str = "") -> list[str]:
    cells = [[NONE if each in (None, "") else line(each) for each in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NONE
    minutes, seconds = divmod(round(max(0.0, seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h {minutes}m" if minutes else f"{hours}h"
    return f"{minutes}m {seconds}s" if minutes else f"{seconds}s"


def moment(epoch: float) -> str:
    return f"{datetime.fromtimestamp(epoch, UTC):%Y-%m-%d %H:%M}Z"


def dollars(usd: float | None, partial: bool = False) -> str:
    """A plus marks a sum that leaves out something with no price."""
    return NONE if usd is None else f"${usd:,.2f}{'+' * partial}"


def counts(numbers: Mapping[str, int]) -> str:
    return ", ".join(f"{number} {name}" for name, number in numbers.items() if number)


def plural(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
