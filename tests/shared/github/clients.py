"""A client of the simulated GitHub."""

from cryptography.hazmat.primitives.serialization import load_pem_private_key

from hostler_shared.github import AppCredentials, GitHub, Priority, TokenCredentials
from tests.support.github_rig import private_key

KEY = load_pem_private_key(private_key().encode(), None)


def connect(rig, app=True, url="https://api.github.com", clock=None):
    sim = rig.github
    credentials = AppCredentials(sim.app_id, KEY) if app else TokenCredentials(sim.token)
    return GitHub(url, credentials, clock or rig.clock, transport=sim.transport())


def poll(github):
    return github.request("GET", "/repos/acme/app", "acme/app", priority=Priority.POLLING)
