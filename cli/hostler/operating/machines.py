"""The machines and their jobs, for a terminal."""

import time
from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict

from hostler.operating.client import Client
from hostler.operating.text import duration, table
from hostler_shared.api import Timestamp
from hostler_shared.api.jobs import JobPage

_HEADINGS = ("INSTANCE", "POOL", "STATE", "TYPE", "ZONE", "MARKET", "AGE", "JOB")


class Listed(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str
    pool: str
    state: str
    instance_id: str | None
    instance_type: str | None
    zone: str | None = None
    market: str | None
    lease: str | None
    cause: str | None
    created_at: Timestamp
    job_id: int | None = None
    job: str | None = None


class _MachinePage(BaseModel):
    machines: list[Listed]
    next: str | None


async def list_machines(client: Client, pool: str | None, state: str | None) -> list[Listed]:
    pages = client.pages(
        "pool", "/v1/machines", _MachinePage, pool=pool, state=state and state.lower()
    )
    machines = [machine async for page in pages for machine in page.machines]
    by_runner = {each.lease: each for each in machines if each.state == "leased"}
    if by_runner:
        running = client.pages("scaler", "/v1/jobs", JobPage, status="in_progress", timeline=False)
        for job in [job async for page in running for job in page.jobs]:
            if machine := by_runner.get(job.runner):
                machine.job_id, machine.job = job.id, f"{job.repository}: {job.name}"
    return sorted(machines, key=lambda each: (each.pool, each.created_at))


def describe_machines(machines: Sequence[Listed]) -> str:
    now = time.time()
    rows = [
        (
            *(each.instance_id or each.id, each.pool, _state(each), each.instance_type, each.zone),
            *(each.market, duration(now - each.created_at)),
            each.job and f"{each.job} ({each.job_id})",
        )
        for each in machines
    ]
    return "\n".join(table([_HEADINGS, *rows])) if rows else "There is no such machine."


def _state(machine: Listed) -> str:
    return f"{machine.state} ({machine.cause})" if machine.cause else machine.state
