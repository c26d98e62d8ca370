"""The build caches, for a terminal."""

from collections.abc import Sequence

from hostler.operating.client import Client
from hostler.operating.text import moment, plural, table
from hostler_shared.api.caches import CachePage, CacheUse, CacheView

_HEADINGS = ("POOL", "REPOSITORY", "WORKFLOW", "JOB", "GIB", "HITS", "SAVED", "USED", "SNAPSHOT")


async def read_caches(client: Client, pool: str | None, repository: str | None) -> list[CacheView]:
    pages = client.pages("pool", "/v1/caches", CachePage, pool=pool, repository=repository)
    found = [cache async for page in pages for cache in page.caches]
    return sorted(found, key=lambda each: (each.pool, each.repository, each.workflow, each.job))


def describe_caches(caches: Sequence[CacheView]) -> str:
    rows = [
        (
            *(each.pool, each.repository, each.workflow, each.job, f"{each.size_gib:.1f}"),
            *(each.hits, moment(each.saved_at), moment(each.used_at), each.id),
        )
        for each in caches
    ]
    return "\n".join(table([_HEADINGS, *rows])) if rows else "No cache is saved."


def describe_use(use: CacheUse) -> str:
    stored = f"{plural(use.caches, 'cache')} of {use.stored_gib:,.1f} GiB"
    if not (jobs := use.hits + use.misses):
        return stored
    return f"{stored}; {use.hits / jobs:.0%} of the last day's {plural(jobs, 'job')} found one"
