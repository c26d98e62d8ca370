"""Buffer sizes that follow the working week."""

import re
from datetime import datetime, timedelta
from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator

from hostler_shared.config.values import Count, Duration, Section

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def _weekday(name: str) -> int:
    name = name.strip().lower()
    for number, day in enumerate(_WEEK):
        if len(name) >= len("mon") and day.startswith(name):
            return number
    raise ValueError("expected weekdays, such as mon-fri or sat,sun")


def _weekdays(text: str) -> frozenset[int]:
    days: set[int] = set()
    for part in text.split(","):
        first, _, last = part.partition("-")
        start, end = _weekday(first), _weekday(last or first)
        days.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return frozenset(days)


def _hours(text: str) -> tuple[int, int]:
    if match := re.fullmatch(r"(\d\d?)(?::00)? *- *(\d\d?)(?::00)?", text):
        start, end = int(match[1]), int(match[2])
        if start < 24 and end <= 24 and start != end:
            return start, end
    raise ValueError("expected whole hours from 0 to 24, such as 8-18 or 22-6")


@cache  # listing the zones reads the disk, and each pool may name one
def _time_zone(name: str) -> str:
    for known in available_timezones():
        if known.lower() == name.lower():
            return known
    raise ValueError("expected a time zone name, such as Europe/Berlin or UTC")


TimeZone = Annotated[str, AfterValidator(lambda name: name if name == "UTC" else _time_zone(name))]
Days = Annotated[
    str,
    BeforeValidator(lambda days: ",".join(map(str, days)) if isinstance(days, list) else days),
    AfterValidator(lambda days: _weekdays(days) and days),
]
Hours = Annotated[str, AfterValidator(lambda hours: _hours(hours) and hours)]


class Period(Section):
    """Settings that replace the pool's own during part of the week."""

    days: Days = "mon-sun"
    """Such as `mon-fri` or `sat,sun`."""
    hours: Hours = "0-24"
    """From the first hour up to the second. `22-6` runs into the next day."""
    idle: Count | None = None
    stopped: Count | None = None
    volumes: Count | None = None
    min_running_time: Duration | None = None

    def covers(self, local: datetime) -> bool:
        days, (start, end) = _weekdays(self.days), _hours(self.hours)
        if start < end:
            return local.weekday() in days and start <= local.hour < end
        if local.hour >= start:
            return local.weekday() in days
        return local.hour < end and (local - timedelta(days=1)).weekday() in days
