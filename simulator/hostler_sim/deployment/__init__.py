"""The four real services, in-process, against the simulated GitHub and AWS.

async def main(clock):
    config = simulated_config({"linux": {"image": "ami-0123", "instance_types": ["c7i.2xlarge"]}})
    outside = Outside(clock, seed=1)
    async with Deployment(outside, config) as hostler:
        outside.github.start_run("acme/app", [JobSpec(("self-hosted", "linux"), 60)])
        await outside.github.drained()
        await hostler.api.call("GET", "/v1/pools")
        await outside.settle(config, within=HOUR)
    assert not outside.violations

virtual_time.run(main)
"""

from hostler_sim.deployment.deployment import SERVICES, Deployment
from hostler_sim.deployment.process import Process

__all__ = ["SERVICES", "Deployment", "Process"]
