import random
import statistics

import pytest

from hostler_sim.world import Timings, draw


def test_a_step_has_its_median_and_a_p95_half_as_much_again():
    rng = random.Random(1)
    cuts = statistics.quantiles([draw(rng, 30) for _ in range(20_000)], n=20)
    assert (cuts[9], cuts[18]) == pytest.approx((30, 45), rel=0.02)
    assert draw(rng, 0) == 0


def test_scaling_shortens_pulls_along_with_the_other_steps():
    halved = Timings().scaled(0.5)
    assert (halved.launch, halved.pull_mb_per_second) == (15, 160)
    assert 1_000 / Timings().scaled(0).pull_mb_per_second == 0
