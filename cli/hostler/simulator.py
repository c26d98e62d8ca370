"""The simulator by itself, for a real `hostler serve` to talk to."""

from hostler.environment import Environment
from hostler.options import tell
from hostler.serving import listen, serving, stop_signal, url_of
from hostler_shared.clock import Clock
from hostler_shared.logs import configure_logs
from hostler_sim import workloads
from hostler_sim.github import http_sender
from hostler_sim.outside import Outside
from hostler_sim.server import simulator_app
from hostler_sim.world import Timings, World

IMAGE_GB = {workloads.BUILD_IMAGE: 2.0}


async def run_simulator(
    host: str, port: int, webhook_url: str | None, time_scale: float, api_limits: bool, seed: int
) -> None:
    configure_logs()
    world = World(Timings().scaled(time_scale), IMAGE_GB, api_limits=api_limits)
    outside, stop = Outside(Clock(), seed, world), stop_signal()
    outside.aws.settings.listing_lag_seconds *= time_scale
    if webhook_url:
        outside.github.set_webhook(http_sender(webhook_url), Environment().webhook_secrets()[0])
    with listen(host, port) as listener:
        async with serving(simulator_app(outside), listener, date_header=False):
            tell(
                f"Simulating GitHub at {url_of(listener)}/github and AWS at {url_of(listener)}/aws"
            )
            await stop.wait()
            await outside.github.aclose()
