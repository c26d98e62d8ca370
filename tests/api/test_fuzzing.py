"""No request that schemathesis makes up gets a 5xx from any service, on PostgreSQL."""

import asyncio
import re
import subprocess
import sys

import httpx
import pytest

from tests.support.processes import BARE_ENVIRONMENT
from tests.support.served import TOKEN, served

pytestmark = pytest.mark.slow

# Made-up names are all unknown, and would get no further than a 404.
REAL_NAMES = """
[[operations]]
include-path-regex = "^/v1/(pools|scale)/"
parameters = { "path.name" = "linux", "path.pool" = "linux" }

[[operations]]
include-path-regex = "^/v1/leases/"
parameters = { "path.name" = "fuzzed" }
"""


async def fuzz(hostler, folder, config, *options):
    (folder / "schemathesis.toml").write_text(config)
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{hostler.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {TOKEN}", "--checks", "not_a_server_error"),
        *("--seed", "1", "--max-examples", "8", "--generation-database", "none", "--no-color"),
        *("--phases", "fuzzing", "--suppress-health-check", "all", *options),
    ]
    result = await asyncio.to_thread(
        subprocess.run, command, cwd=folder, env=BARE_ENVIRONMENT, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return int(re.search(r"Tested: (\d+)", result.stdout)[1])


async def test_no_request_gets_a_server_error(postgres_url, tmp_path):
    async with served({"linux": {"max": 2}}, database_url=postgres_url) as hostler:
        await hostler.queue()
        lease = {"pool": "linux", "scope": "acme", "wanted_since": 0}
        await hostler.api.call("PUT", "/v1/leases/fuzzed", lease)
        operations = sum(map(len, hostler.app.openapi()["paths"].values()))

        assert await fuzz(hostler, tmp_path, "") == operations
        assert await fuzz(hostler, tmp_path, REAL_NAMES, "--include-method-regex", "PUT|POST") > 5


async def test_what_postgresql_cannot_store_is_refused(postgres_url):
    huge = 2**63
    requests = [
        ("GET", f"/v1/jobs/{huge}", None),
        *(("GET", f"/v1/jobs?{name}={huge}", None) for name in ("run_id", "after", "limit")),
        *(("GET", f"/v1/jobs?{name}=a%00", None) for name in ("pool", "repository")),
        *(("GET", f"/v1/spend?since={time}", None) for time in ("0001-01-01T00:00%2B23:00", "nan")),
        ("GET", "/v1/machines?after=%00", None),
        ("GET", f"/v1/usage?after={huge}", None),
        ("POST", "/v1/machines/%00/retire", None),
        ("POST", "/v1/scale/linux", '{"count": 1, "seconds": NaN}'),
        ("PUT", "/v1/leases/a", r'{"pool": "linux", "scope": "\ud800", "wanted_since": 0}'),
        ("PUT", "/v1/leases/a", '{"pool": "linux", "scope": "a", "wanted_since": 1e999}'),
    ]
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    async with (
        served(database_url=postgres_url) as hostler,
        httpx.AsyncClient(base_url=hostler.url, headers=headers, trust_env=False) as client,
    ):
        for method, path, body in requests:
            assert (await client.request(method, path, content=body)).status_code == 422, path
