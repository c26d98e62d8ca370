"""Starting, killing and reconfiguring the simulated processes of one deployment."""

import asyncio
import contextvars
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import httpx
from botocore import xform_name

from hostler_pool.aws.gateway import Document, Transport
from hostler_pool.service import create_pool
from hostler_reconciler.service import create_reconciler
from hostler_scaler.service import create_scaler
from hostler_shared.bus.embedded import EmbeddedBus
from hostler_shared.clock import Clock
from hostler_shared.config import Config, LiveConfig
from hostler_shared.github import Credentials, GitHub, TokenCredentials
from hostler_shared.peer import Peer
from hostler_shared.runtime import Runtime, Service
from hostler_shared.storage.database import Database, Postgres, Sqlite, open_database
from hostler_shared.web import create_app, running
from hostler_sim.deployment.backups import Backup, back_up, put_back
from hostler_sim.deployment.broker import Broker, ItsBus
from hostler_sim.deployment.network import Network
from hostler_sim.deployment.process import Hazard, ItsDatabase, ItsTransport, Process
from hostler_sim.outside import Outside
from hostler_sim.world import draw
from hostler_webhook.service import create_webhook

SERVICES = ("webhook", "scaler", "pool", "reconciler")
API_TOKEN = "simulated-api-token"
WEBHOOK_SECRET = "simulated-webhook-secret"
_WEBHOOK_URL = httpx.URL("http://webhook/webhook")


class Deployment:
    """Embedded, unless `replicas` says how many processes of each service to run.

    Leave a service out of `services` to run without it; without `webhook`, GitHub sends nothing.
    Without `boto3` the outcome is the same and comes sooner, but AWS calls are not validated.
    """

    def __init__(
        self,
        outside: Outside,
        config: Config,
        *,
        services: Sequence[str] = SERVICES,
        replicas: int | None = None,
        credentials: Credentials | None = None,
        seed: int = 0,
        boto3: bool = True,
    ) -> None:
        self.outside, self.config = outside, config
        self.broker = Broker()
        self.processes: list[Process] = []
        self.hazard: Hazard | None = None
        self._layout = [services] if replicas is None else [[name] for name in services] * replicas
        self._split = replicas is not None
        self._credentials = credentials or TokenCredentials(outside.github.token)
        self._rng = random.Random(f"deployment {seed} {config.name}")
        self._network = Network(lambda: self.processes, self._rng)
        self._aws_clients: dict[str, Any] = {}
        self._call_aws = self._call_boto3 if boto3 else outside.aws.call
        self._clock_offset = 0.0
        self._crashes: list[BaseException] = []

    async def __aenter__(self) -> Self:
        self.database: Database = open_database("sqlite://")
        self.api = Peer("Hostler", "http://hostler", API_TOKEN, self._network)
        self.http = httpx.AsyncClient(base_url="http://hostler", transport=self._network)
        self.outside.hold_to(self.config)
        if any("webhook" in services for services in self._layout):
            self.outside.github.set_webhook(self._deliver, WEBHOOK_SECRET)
        await self.restart()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.outside.github.aclose()
        self.kill()
        await asyncio.gather(*(each.task for each in self.processes), return_exceptions=True)
        await self.database.close()
        if self._crashes:
            raise self._crashes[0]

    def kill(self, service: str | None = None) -> None:
        """As SIGKILL does: every process, or every replica of one service."""
        for process in self.processes:
            if service is None or service in process.services:
                process.kill()

    async def restart(self) -> None:
        """Start whichever processes are not running, and wait until they serve."""
        if not self.processes:
            self.processes = [self._start(services) for services in self._layout]
        self.processes = [
            each if each.alive else self._start(each.services) for each in self.processes
        ]
        for process in list(self.processes):
            await process.serving.wait()

    async def lose_database(self) -> None:
        """Kill everything, and start again with no records."""
        self.kill()
        await self.database.close()
        self.database = open_database("sqlite://")
        await self.restart()

    async def backup(self) -> Backup:
        return await self.database.transact(back_up)

    async def restore(self, copy: Backup, *, restart: bool = True) -> None:
        """Put an earlier copy of the database back, with or without restarting every process."""
        if restart:
            self.kill()
        await self.database.transact(put_back, copy)
        if restart:
            await self.restart()

    def step_clock(self, seconds: float) -> None:
        """Step the wall clock of Hostler's processes, present and future. Timers are unaffected."""
        self._clock_offset += seconds

    def reconfigure(self, config: Config, only: Process | None = None) -> None:
        self.config = config
        self.outside.hold_to(config)
        for process in [only] if only else self.processes:
            process.runtime.config.replace(config)

    def metric(self, name: str, **labels: str) -> float:
        """The sum of a metric's samples with these labels, over the live processes."""
        return sum(
            sample.value
            for process in self.processes
            for family in process.runtime.metrics.collect()
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )

    async def _deliver(self, headers: Mapping[str, str], body: bytes) -> int:
        request = httpx.Request("POST", _WEBHOOK_URL, headers=headers, content=body)
        return (await self._network.handle_async_request(request)).status_code

    def _start(self, names: Sequence[str]) -> Process:
        process = Process(names, self.outside.clock, self._at_checkpoint)
        clock = Clock(lambda: self.outside.clock.now() + self._clock_offset)
        bus = ItsBus(process, self.broker, clock) if self._split else EmbeddedBus()
        rng = random.Random(self._rng.getrandbits(64))
        process.runtime = runtime = Runtime(LiveConfig(self.config), bus, clock, rng)
        services = self._create(process)
        process.server = httpx.ASGITransport(create_app(runtime, services, API_TOKEN))

        async def serve() -> None:
            async with running(runtime, services):
                process.serving.set()
                await asyncio.Future()

        def ended(task: asyncio.Task[None]) -> None:
            process.alive = False
            process.serving.set()
            if not task.cancelled() and (error := task.exception()):
                self._crashes.append(error)

        process.task = asyncio.create_task(serve(), context=contextvars.Context())
        process.task.add_done_callback(ended)
        return process

    def _create(self, process: Process) -> list[Service]:
        runtime, outside = process.runtime, self.outside
        poll_seconds = (Postgres if self._split else Sqlite).poll_seconds
        database = ItsDatabase(process, self.database, poll_seconds)
        github = GitHub(
            self.config.github.api_url,
            self._credentials,
            runtime.clock,
            transport=ItsTransport(process, "github", outside.github.transport()),
        )

        def peer(name: str) -> Peer:
            return Peer(
                name, f"http://{name}", API_TOKEN, ItsTransport(process, name, self._network)
            )

        factories: dict[str, Callable[[], Service]] = {
            "webhook": lambda: create_webhook(runtime, [WEBHOOK_SECRET]),
            "scaler": lambda: create_scaler(
                runtime,
                database,
                github,
                peer("pool"),
                watched={name: peer(name) for name in ("webhook", "reconciler")},
            ),
            "pool": lambda: create_pool(runtime, database, self._aws_of(process)),
            "reconciler": lambda: create_reconciler(runtime, database, github, peer("scaler")),
        }
        return [factories[name]() for name in process.services]

    def _aws_of(self, process: Process) -> Transport:
        outside = self.outside

        async def send(service: str, operation: str, params: Document) -> Document:
            each_way = draw(self._rng, outside.world.timings.api_call) / 2
            await outside.clock.sleep(each_way)
            try:
                return self._call_aws(service, operation, params)
            finally:
                await outside.clock.sleep(each_way)

        return lambda service, operation, params: process.call(
            f"aws {operation}", lambda: send(service, operation, params)
        )

    def _call_boto3(self, service: str, operation: str, params: Document) -> Document:
        if service not in self._aws_clients:
            self._aws_clients[service] = self.outside.aws.client(service)
        reply: Document = getattr(self._aws_clients[service], xform_name(operation))(**params)
        return reply

    def _at_checkpoint(self, process: Process, point: str) -> None:
        if self.hazard:
            self.hazard(process, point)
