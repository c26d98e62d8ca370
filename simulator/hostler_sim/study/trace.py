"""Jobs that once ran, and the CSV file that holds them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TypeVar

from hostler_shared.api import iso_time
from hostler_shared.clock import DAY
from hostler_shared.errors import HostlerError

COLUMNS = ("queued_at", "duration_seconds", "labels", "repository")
MAX_ROWS = 1_000_000
MAX_BYTES = 500_000_000
_TITLE_LINES = 20
LONGEST_JOB = 5 * DAY  # This is GitHub's limit on a self-hosted runner.
REPOSITORY = re.compile(r"[a-z0-9][\w-]{0,99}/(?!\.\.?$)[\w.-]{1,100}", re.ASCII)

T = TypeVar("T")


class TraceError(HostlerError):
    pass


@dataclass(frozen=True, order=True, slots=True)
class TracedJob:
    queued_at: float
    duration: float
    labels: tuple[str, ...]  # They are in lower case, as is the repository.
    repository: str


def read_trace(path: Path) -> list[TracedJob]:
    """The trace's jobs, in an order that does not depend on the file's."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise TraceError(f"is larger than {MAX_BYTES:,} bytes")
        return sorted(_jobs(content.decode("utf-8-sig")))
    except OSError as error:
        raise TraceError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TraceError(f"{path}: line {line} is not UTF-8 text; save it as CSV UTF-8") from None
    except TraceError as error:
        raise TraceError(f"{path}: {error}") from None


def write_trace(jobs: Iterable[TracedJob], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for job in jobs:
            # The space keeps a spreadsheet from running a label as a formula.
            labels = re.sub(r"^(?=[=+@-])", " ", " ".join(job.labels))
            writer.writerow(
                (iso_time(job.queued_at), f"{job.duration:.9g}", labels, job.repository)
            )


def _jobs(text: str) -> Iterator[TracedJob]:
    text, delimiter = _without_title(text)
    # Counted first, since parsing a million rows takes many times as long.
    if next(islice(_rows(text, delimiter), MAX_ROWS + 1, None), None):
        raise TraceError(f"has more than {MAX_ROWS:,} rows")

    rows = _rows(text, delimiter)
    line, header = next(rows, (1, []))
    positions = _positions(header, line)
    zoned: bool | None = None
    for line, row in rows:
        if any(cell.strip() for cell in row[len(header) :]):
            problem = "is beyond the header's last; quote a value that holds the separator"
            raise TraceError(f"line {line}, column {len(header) + 1}: {problem}")
        cell = partial(_cell, row, line, positions)
        queued_at = cell("queued_at", partial(_time, zoned))
        zoned = queued_at.tzinfo is not None
        yield TracedJob(
            queued_at.replace(tzinfo=queued_at.tzinfo or UTC).timestamp(),
            cell("duration_seconds", partial(_seconds, delimiter == ";")),
            cell("labels", _labels),
            cell("repository", _repository),
        )
    if zoned is None:
        raise TraceError("has no jobs")


def _without_title(text: str) -> tuple[str, str]:
    """The text with any lines above its header left blank, and the header's delimiter."""
    top = list(islice(io.StringIO(text, newline=""), _TITLE_LINES + 1)) or [""]
    written = (line for line in top if line.strip())
    header = max(written, key=lambda line: sum(n in _name(line) for n in COLUMNS), default=top[0])
    # Spreadsheets use semicolons wherever the comma is the decimal mark.
    delimiter, title = max(",;\t", key=header.count), top[: top.index(header)]
    for line, content in enumerate(title, 1):
        if sum(bool(cell.strip()) for cell in content.split(delimiter)) >= len(COLUMNS):
            raise TraceError(f"line {line}: a row stands above the header on line {len(title) + 1}")
    return "\n" * len(title) + text[sum(map(len, title)) :], delimiter


def _name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line number."""
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from ((reader.line_num, row) for row in reader if "".join(row).strip())
    except csv.Error as error:
        raise TraceError(f"line {reader.line_num}: not valid CSV: {error}") from None


def _positions(header: list[str], line: int) -> dict[str, int]:
    names = [_name(cell) for cell in header]
    if missing := [column for column in COLUMNS if column not in names]:
        expected = f"expected the header {','.join(COLUMNS)}"
        raise TraceError(f"line {line}: {expected}; it lacks {', '.join(missing)}")
    if repeated := [column for column in COLUMNS if names.count(column) > 1]:
        raise TraceError(f"line {line}, column {repeated[0]}: is given twice")
    return {column: names.index(column) for column in COLUMNS}


def _cell(
    row: list[str], line: int, positions: dict[str, int], column: str, parse: Callable[[str], T]
) -> T:
    text = row[positions[column]].strip() if positions[column] < len(row) else ""
    try:
        return parse(text)
    except ValueError as error:
        raise TraceError(f"line {line}, column {column}: {error} (found {text!r:.60})") from None


def _time(zoned: bool | None, text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.upper())
    except ValueError:
        time = None
    # A date alone would be read as midnight.
    if time is None or not re.search(r"[Tt ]\d", text) or not 2000 <= time.year < 2100:
        raise ValueError("expected an ISO 8601 date and time, such as 2026-01-05T09:30:00Z")
    if zoned not in (None, time.tzinfo is not None):
        raise ValueError("some times name their zone and some do not; give it on all")
    return time


def _seconds(decimal_comma: bool, text: str) -> float:
    if decimal_comma:
        if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
            raise ValueError("the mark may group thousands or begin decimals; leave it out")
        text = text.replace(",", ".")
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        raise ValueError("expected a number of seconds, such as 480 or 12.5")
    if float(text) > LONGEST_JOB:
        raise ValueError(f"expected at most {LONGEST_JOB:.0f} seconds, as GitHub ends a job then")
    return float(text)


def _labels(text: str) -> tuple[str, ...]:
    if not text or "," in text:
        raise ValueError("expected labels separated by spaces")
    return tuple(sorted(set(text.lower().split())))


def _repository(text: str) -> str:
    if not REPOSITORY.fullmatch(text.lower()):
        raise ValueError("expected owner/name")
    return text.lower()
