"""GitHub's log of the webhooks that it failed to deliver. One listing covers every repository."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import BaseModel, RootModel

from hostler_reconciler import timings
from hostler_reconciler.looks import Means
from hostler_reconciler.reader import Resource
from hostler_reconciler.schedule import Look
from hostler_shared.api import Timestamp
from hostler_shared.errors import HostlerError
from hostler_shared.github import BadCredentials, Forbidden, MalformedPayload, NotFound
from hostler_shared.github.auth import scope_path
from hostler_shared.github.payloads import JobDelivery
from hostler_shared.messages import JobEvent

EVENT = "workflow_job"
MAX_PAGES = 5
# Each payload costs a call. Past this many it is an outage, and reading whole runs is cheaper.
MAX_PAYLOADS = 25


class _Hook(BaseModel):
    id: int
    active: bool = True
    events: list[str] = []


class _Row(BaseModel):
    id: int
    guid: str
    event: str
    action: str | None = None
    delivered_at: Timestamp


class _Request(BaseModel):
    payload: JobDelivery | None = None


class _Delivery(BaseModel):
    request: _Request


_Hooks = RootModel[list[_Hook]]
_Rows = RootModel[list[_Row]]


class DeliveriesLook(Look):
    """Of the App's hook if `scope` is None, or else of the scope's own hooks."""

    activity = "delivery log look"

    def __init__(
        self, means: Means, scope: str | None, on_event: Callable[[JobEvent], Awaitable[None]]
    ) -> None:
        super().__init__(scope, scope or "the App")
        self._means, self._on_event = means, on_event
        self._logs: dict[str, Resource[_Rows]] = {}  # by path
        self._hooks_at = 0.0
        self._handled: dict[str, float] = {}  # by GUID, which a redelivery keeps
        self.problem: str | None = "not read yet"

    def wait(self, now: float, slowdown: float) -> tuple[float, float]:
        # Not slowed: nothing else finds as much for one call.
        return self.every(timings.DELIVERIES if self._logs else timings.HOOKS, now)

    async def look(self, now: float) -> None:
        try:
            await self._read(now)
        except HostlerError as error:
            self.problem = str(error)
            if not isinstance(error, Forbidden | NotFound) or isinstance(error, BadCredentials):
                raise
            self._logs = {}  # Many credentials may not read the log, and polling runs is enough.

    async def _read(self, now: float) -> None:
        if now >= self._hooks_at + timings.HOOKS or not self._logs:
            await self._find_logs()
            self._hooks_at = now
        horizon = self._means.clock.to_github(now) - timings.DELIVERY_AGE
        failed = [(path, row) for path in self._logs for row in await self._rows(path, horizon)]
        self.problem = None if self._logs else f"{self.subject} has no webhook for {EVENT}"

        self._handled = {guid: at for guid, at in self._handled.items() if at > horizon}
        unhandled = {row.guid: (path, row) for path, row in failed if row.guid not in self._handled}
        # When calls are short, a lost start or end waits for the next look at its run.
        ample = self._means.reader.allowance(self.scope).slowdown == 1
        wanted = [
            (path, row) for path, row in unhandled.values() if ample or row.action == "queued"
        ]
        # Newest first, so that a job's end is on record before its older events are compared.
        for path, row in sorted(wanted, key=lambda each: -each[1].delivered_at)[:MAX_PAYLOADS]:
            await self._replay(f"{path}/{row.id}")
            self._handled[row.guid] = row.delivered_at
        self._handled |= {guid: row.delivered_at for guid, (_, row) in unhandled.items()}

    async def _find_logs(self) -> None:
        reader = self._means.reader
        if self.scope is None:
            paths = ["/app/hook/deliveries"]
        else:
            hooks = f"{scope_path(self.scope)}/hooks"
            paths = [
                f"{hooks}/{hook.id}/deliveries"
                async for page in Resource(reader, hooks, self.scope, _Hooks).pages()
                for hook in page.root
                if hook.active and {EVENT, "*"} & set(hook.events)
            ]
        self._logs = {
            path: self._logs.get(path)
            or Resource(reader, path, self.scope, _Rows, status="failure")
            for path in paths
        }

    async def _rows(self, path: str, horizon: float) -> list[_Row]:
        rows: list[_Row] = []
        pages = 0
        async for page in self._logs[path].pages():
            rows += (row for row in page.root if row.event == EVENT and row.delivered_at > horizon)
            pages += 1
            if pages == MAX_PAGES or any(row.delivered_at <= horizon for row in page.root):
                break
        return rows

    async def _replay(self, path: str) -> None:
        with suppress(NotFound, MalformedPayload):
            delivery = (await self._means.reader.get(path, self.scope)).parse(_Delivery)
            if (payload := delivery.request.payload) and not payload.workflow_job.is_copy:
                await self._on_event(payload.event(self._means.clock.now(), "delivery_log"))
