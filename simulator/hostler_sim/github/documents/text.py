"""Building JSON from pieces that are already serialised."""

import time
from collections.abc import Iterable, Mapping
from functools import lru_cache

from hostler_sim.github.wire import encode

API = "https://api.github.com"
WEB = "https://github.com"
LONG_AGO = "2020-01-01T00:00:00Z"


def splice(fields: Mapping[str, object], **serialised: str) -> str:
    more = "".join([f',"{name}":{text}' for name, text in serialised.items()])
    return f"{encode(fields)[:-1]}{more}}}"


def array(items: Iterable[str]) -> str:
    return f"[{','.join(items)}]"


def listing(name: str, total: int, items: Iterable[str]) -> str:
    return f'{{"total_count":{total},"{name}":[{",".join(items)}]}}'


def timestamp(at: float) -> str:
    return _format(int(at))


@lru_cache(maxsize=16_384)
def _format(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))
