import re
from pathlib import Path

from tests.support.served import served

MANUAL = Path(__file__).parents[2] / "docs/api.md"


async def test_the_manual_lists_exactly_the_routes_that_are_served():
    async with served() as hostler:
        paths = hostler.app.openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"`([A-Z]+ /\S+)`", MANUAL.read_text())) == routes
