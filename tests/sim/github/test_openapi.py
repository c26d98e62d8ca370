"""The simulator's replies and events, checked against GitHub's own descriptions.

GITHUB_OPENAPI_DIR names a node_modules folder with @octokit/openapi and @octokit/openapi-webhooks.
"""

import json
import os
import re
from pathlib import Path

import httpx
import pytest
from jsonschema import Draft4Validator, Draft202012Validator, FormatChecker

from tests.support.github_rig import REPO, RUNNERS, job, simulated

FOLDER = os.environ.get("GITHUB_OPENAPI_DIR")
WEB_PAGES = {"manifest", "install"}  # not part of the API

pytestmark = pytest.mark.skipif(not FOLDER, reason="GITHUB_OPENAPI_DIR is not set")


def load(package):
    def trim(node):
        """Drop the prose, and say `nullable` in JSON Schema's words."""
        for prose in "description", "example":
            if isinstance(node.get(prose), str):
                del node[prose]
        if {"$ref": "#/components/schemas/enterprise"} in node.get("allOf", ()):
            # An installation's account is a user or an enterprise; the package asks for both.
            node["anyOf"] = node.pop("allOf")
        if node.get("nullable") is True:
            del node["nullable"]
            return {"anyOf": [{"type": "null"}, node]}
        return node

    path = Path(FOLDER, "@octokit", package, "generated", "api.github.com.json")
    return json.loads(path.read_bytes(), object_hook=trim)


def problems(validator, description, schema, document):
    root = {"allOf": [schema], "components": description["components"]}
    errors = validator(root, format_checker=FormatChecker(["date-time"])).iter_errors(document)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def described_reply(description, reply):
    method = reply.request.method.lower()
    templates = [
        template
        for template, operations in description["paths"].items()
        if method in operations
        and re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), reply.request.url.path)
    ]
    operation = description["paths"][min(templates, key=lambda each: each.count("{"))][method]
    described = operation["responses"][str(reply.status_code)]
    if "$ref" in described:
        return description["components"]["responses"][described["$ref"].rpartition("/")[2]]
    return described


async def jobs_in_every_state(rig):
    run = rig.start(
        job(1),
        job(600),
        job(labels=["ubuntu-latest"], conclusion="failure"),
        job(needs=2),
        job(approval=True),
        job(),
        job(),
    )
    rig.github.cancel_job(run.jobs[-1].id)
    await rig.runner()
    await rig.runner()
    await rig.sleep(100)
    return run


async def call_every_endpoint(rig):
    for target in None, "acme", "acme/app":
        rig.listen(on=target)
    run = await jobs_in_every_state(rig)
    app, token = rig.as_app(), await rig.as_installation()
    for path in "/app", "/app/installations", "/app/hook/config", f"{REPO}/installation":
        await rig.get(path, app)
    for path in "/rate_limit", "/installation/repositories", "/orgs/acme/repos", REPO:
        await rig.get(path, token)
    for path in "runs", f"runs/{run.id}", f"runs/{run.id}/jobs", f"jobs/{run.jobs[1].id}":
        await rig.get(f"{REPO}/actions/{path}")
    await rig.get("/orgs/acme/actions/runner-groups")

    hooks = [("/app/hook", app)]
    for scope in "/orgs/acme", REPO:
        hooks += [(hook["url"], token) for hook in await rig.get(f"{scope}/hooks")]
    for hook, headers in hooks:
        row, *_ = await rig.get(f"{hook}/deliveries", headers)
        await rig.get(f"{hook}/deliveries/{row['id']}", headers)
        await rig.http.post(f"{hook}/deliveries/{row['id']}/attempts", headers=headers)

    await rig.http.delete(f"{RUNNERS}/{run.jobs[1].runner_id}")
    for runners in RUNNERS, f"{REPO}/actions/runners":
        machine = await rig.machine(name="twice", at=runners)
        await rig.register("twice", at=runners)
        for path in "", f"/{machine.runner_id}", "/deprecations/2.300.0":
            await rig.get(runners + path)
        await rig.http.delete(f"{runners}/{machine.runner_id}")

    for path in f"runs/{run.id}/rerun-failed-jobs", f"jobs/{run.jobs[0].id}/rerun":
        rig.github.cancel_run(run.id)
        await rig.http.post(f"{REPO}/actions/{path}")

    manifest = json.dumps({"url": "https://example.com", "redirect_url": "http://127.0.0.1:9"})
    sent = await rig.http.post("/organizations/acme/settings/apps/new", data={"manifest": manifest})
    code = httpx.URL(sent.headers["location"]).params["code"]
    await rig.http.post(f"/app-manifests/{code}/conversions")


@simulated
async def test_every_endpoint_replies_as_described(rig):
    replies = []

    async def keep(reply):
        if not reply.has_redirect_location:
            replies.append(reply)

    rig.http.event_hooks["response"].append(keep)
    await call_every_endpoint(rig)
    assert set(rig.github.calls.by_kind()) | WEB_PAGES == set(rig.github.endpoint_kinds)

    description, found = load("openapi"), []
    for reply in replies:
        content = described_reply(description, reply).get("content")
        if content:
            schema = content["application/json"]["schema"]
            wrong = problems(Draft4Validator, description, schema, reply.json())
            found += [(reply.request.url.path, problem) for problem in wrong]
        else:
            assert reply.content == b""
    assert found == []


@simulated
async def test_every_event_is_as_described(rig):
    rig.listen()
    await jobs_in_every_state(rig)
    assert set(rig.actions()) == {"queued", "waiting", "in_progress", "completed"}
    description, found = load("openapi-webhooks"), []
    for event in rig.events():
        name = f"webhook-workflow-job-{event['action'].replace('_', '-')}"
        schema = description["components"]["schemas"][name]
        found += problems(Draft202012Validator, description, schema, event)
    assert found == []
