"""Run release 0.1 in its own simulator, and save what it leaves behind in this folder.

database.sql is its database, replies.json is what its API said last, and events.jsonl is all that
was done to GitHub and AWS. To make them again, from the repository's root:

    release=$(mktemp -d) && git archive a389e10 | tar -x -C "$release"
    PYTHONPATH=$(printf '%s:' "$release"/{shared,simulator,services/*}) \\
        .venv/bin/python -m tests.support.release_0_1.record
"""

import base64
import gzip
import json
from pathlib import Path

import httpx

from hostler_sim import virtual_time
from hostler_sim.deployment import Deployment
from hostler_sim.github import JobSpec
from hostler_sim.outside import Outside
from hostler_sim.world import World
from tests.support.release_0_1.account import IMAGE_GB, prepare

FOLDER = Path(__file__).parent
LISTS = ("jobs", "machines", "leases", "volumes", "pools", "usage")


class Recorder(httpx.AsyncBaseTransport):
    def __init__(self, outside):
        self.outside, self.events = outside, []
        self._github, self._runners, self._disks = outside.github.transport(), {}, set()
        outside.github.transport = lambda: self

    def note(self, kind, **details):
        self.events.append({"at": self.outside.clock.now(), "kind": kind, **details})

    def queue(self, pool, seconds, approval=False):
        spec = {"labels": [pool], "duration": seconds, "approval": approval}
        run = self.outside.github.start_run("acme/app", [JobSpec(**spec)])
        self.note("run", spec=spec, run=run.id, job=run.jobs[0].id)

    def note_disks(self):
        for instance in self.outside.aws.instances.values():
            for device, volume in instance.volumes.items():
                if volume.id not in self._disks:
                    self._disks.add(volume.id)
                    self.note("disk", instance=instance.id, device=device, volume=volume.id)

    def note_aws(self, service, operation, params, reply):
        if operation.startswith(("Describe", "Get")):
            return
        params = json.loads(json.dumps(params))
        if data := params.get("LaunchTemplateData"):
            # The simulator reads the agent's settings, which end where its program begins.
            text = gzip.decompress(base64.b64decode(data["UserData"])).decode()
            data["UserData"] = text[: text.index("\n\n", text.index("DEPLOYMENT=")) + 2]
        if operation == "PutParameter":
            params["Value"] = self._runners[gzip.decompress(base64.b64decode(params["Value"]))]
        self.note("aws", service=service, operation=operation, params=params, reply=reply)

    async def handle_async_request(self, request):
        response = await self._github.handle_async_request(request)
        path = request.url.path
        if path.endswith("generate-jitconfig"):
            reply, body = json.loads(await response.aread()), json.loads(request.content)
            self._runners[base64.b64decode(reply["encoded_jit_config"])] = body["name"]
            self.note("register", path=path, body=body, runner=reply["runner"]["id"])
        elif request.method == "DELETE":
            self.note("deregister", path=path)
        return response


class RecordedDeployment(Deployment):
    def _call_boto3(self, service, operation, params):
        self.recorder.note_disks()
        reply = super()._call_boto3(service, operation, params)
        reply.pop("ResponseMetadata")
        self.recorder.note_aws(service, operation, params, reply)
        return reply


async def main(clock):
    outside = Outside(clock, seed=7, world=World(image_gb=IMAGE_GB))
    recorder, hostler = Recorder(outside), RecordedDeployment(outside, prepare(outside))
    hostler.recorder = recorder
    async with hostler:
        await clock.sleep(240)
        recorder.queue("stocked", 1500)
        recorder.queue("reused", 30)
        await clock.sleep(120)
        recorder.queue("scarce", 30)
        recorder.queue("broken", 30)
        recorder.queue("warm", 30, approval=True)
        await clock.sleep(240)
        paths = [*LISTS, "machines?state=terminated", "spend"]
        headers = {"Authorization": "Bearer simulated-api-token"}
        replies = {p: (await hostler.http.get(f"/v1/{p}", headers=headers)).json() for p in paths}
        hostler.kill()
        recorder.note_disks()
        recorder.note("end")
        dump = await hostler.database.transact(
            lambda connection: list(connection.connection.driver_connection.iterdump())
        )
    assert not outside.violations
    return {
        "database.sql": dump,
        "replies.json": [json.dumps(replies, indent=1)],
        "events.jsonl": [json.dumps(event, default=str) for event in recorder.events],
    }


if __name__ == "__main__":
    for name, lines in virtual_time.run(main).items():
        (FOLDER / name).write_text("\n".join(lines) + "\n")
