"""Webhook deliveries, signed as GitHub signs them."""

import hmac
import json

SECRET = "webhook-secret"


def job_payload(id=7, repository="acme/api", **job):
    return json.dumps(
        {
            "action": "queued",
            "workflow_job": {
                "id": id,
                "run_id": 3,
                "run_attempt": 1,
                "name": "build",
                "status": "queued",
                "labels": ["self-hosted", "linux"],
                "created_at": "2026-01-05T00:00:00Z",
                "started_at": "2026-01-05T00:00:00Z",
                "runner_id": None,
                **job,
            },
            "repository": {"id": 1, "full_name": repository},
            "sender": {"login": "bot"},
        },
        ensure_ascii=False,
    ).encode()


def signed_headers(body, secret=SECRET, event="workflow_job"):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": "guid-1",
        "X-Hub-Signature-256": "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex(),
    }


async def deliver(client, body, **signing):
    return await client.post("/webhook", content=body, headers=signed_headers(body, **signing))
