from hostler_pool.pools.health import Health


def test_failures_from_before_the_last_success_do_not_add_up():
    health = Health().worked(now=100)
    for _ in range(5):
        health = health.failed(began_at=50, now=400, cause="boot_failure", detail="")
    assert not health.backing_off
    for _ in range(3):
        health = health.failed(began_at=101, now=400, cause="boot_failure", detail="")
    assert (health.allowance(459), health.allowance(460)) == (0, 1)
    assert health.tried(460).retry_at == 580
