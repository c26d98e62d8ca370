import contextlib

from botocore.exceptions import ClientError

from hostler_sim import virtual_time
from hostler_sim.world import World
from tests.sim.aws.bench import (
    Bench,
    launched,
)


def test_a_seed_replays_its_ids_timings_and_faults():
    def history(seed):
        async def main(clock):
            b = Bench(clock, World(), seed)
            b.template()
            b.aws.faults.error_rate = b.aws.faults.boot_hang_rate = 0.3
            machines = []
            for _ in range(20):
                with contextlib.suppress(ClientError):
                    machines += launched(b.fleet())
            await b.settle()
            return [(machine, b.aws.instances[machine].boot.agent_ran_at) for machine in machines]

        return virtual_time.run(main)

    assert history(1) == history(1) != history(2)
    assert 5 < len(history(1)) < 20
