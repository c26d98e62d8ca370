"""The simulated GitHub alone, under virtual time, with a plain client and stand-in machines."""

import functools
import inspect
import json
import random
from dataclasses import dataclass, field

import httpx
import jwt

from hostler_sim import virtual_time
from hostler_sim.github import JobSpec, SimGitHub
from hostler_sim.github.apps import App
from hostler_sim.violations import Violations
from hostler_sim.world import World

LINUX = ("self-hosted", "linux")
REPO = "/repos/acme/app"
RUNNERS = "/orgs/acme/actions/runners"
SECRET = "a webhook secret"


@functools.cache
def private_key():
    return App(1, "any", None).private_key_pem


def job(duration=60, labels=LINUX, **more):
    return JobSpec(labels, duration, **more)


def bearer(token):
    return {"authorization": f"Bearer {token}"}


@dataclass
class Machine:
    instance_id: str
    runner_id: int
    config: str
    process: object = None
    heard: list = field(default_factory=list)

    def job_started(self, job_id, scope):
        self.heard.append(("started", job_id, scope))

    def job_ended(self, job_id):
        self.heard.append(("ended", job_id))

    def runner_exited(self, code):
        self.heard.append(("exited", code))


class Rig:
    def __init__(self, clock, world=None, seed=1):
        self.clock = clock
        self.sleep = clock.sleep
        self.violations = Violations()
        self.github = SimGitHub(
            clock,
            random.Random(seed),
            world or World(),
            self.violations,
            app_private_key_pem=private_key(),
        )
        self.github.add_repository("acme/app")
        self.http = httpx.AsyncClient(
            transport=self.github.transport(),
            base_url="https://api.github.com",
            headers=bearer(self.github.token),
        )
        self.received = []
        self._names = (f"runner-{number}" for number in range(1, 10**6))

    async def receive(self, headers, body):
        self.received.append((headers, body))
        return 202

    def listen(self, **options):
        self.github.set_webhook(self.receive, SECRET, **options)

    def events(self):
        return [json.loads(body) for _, body in self.received]

    def actions(self):
        return [event["action"] for event in self.events()]

    def start(self, *jobs, **options):
        return self.github.start_run("acme/app", jobs or [job()], **options)

    def as_app(self, key=None, **claims):
        now = int(self.clock.now())
        claims = {"iss": str(self.github.app_id), "iat": now - 60, "exp": now + 540} | claims
        return bearer(jwt.encode(claims, key or self.github.app_private_key_pem, "RS256"))

    async def as_installation(self):
        installation = await self.get("/orgs/acme/installation", headers=self.as_app())
        path = f"/app/installations/{installation['id']}/access_tokens"
        return bearer((await self.http.post(path, headers=self.as_app())).json()["token"])

    async def get(self, path, headers=None, **query):
        reply = await self.http.get(path, params=query, headers=headers)
        return reply.raise_for_status().json()

    async def register(self, name=None, labels=LINUX, group=1, at=RUNNERS, headers=None):
        body = {"name": name or next(self._names), "labels": labels, "runner_group_id": group}
        return await self.http.post(f"{at}/generate-jitconfig", json=body, headers=headers)

    async def machine(self, **options):
        """Registered, with its runner not yet started."""
        reply = (await self.register(**options)).raise_for_status().json()
        runner_id = reply["runner"]["id"]
        return Machine(f"i-{runner_id}", runner_id, reply["encoded_jit_config"])

    def boot(self, machine, version=SimGitHub.latest_runner_version):
        machine.process = self.github.start_runner(machine.config, machine, version)
        return machine

    async def runner(self, **options):
        """Online, and running a job if one was waiting for it."""
        machine = self.boot(await self.machine(**options))
        await self.sleep(15)
        return machine


def simulated(test):
    """Run an async test under virtual time, with a `Rig` as its first argument."""

    def run(**arguments):
        virtual_time.run(lambda clock: test(Rig(clock), **arguments))

    signature = inspect.signature(test)
    run.__signature__ = signature.replace(parameters=list(signature.parameters.values())[1:])
    run.__name__ = test.__name__
    return run
