import pytest

from hostler_pool.aws.ssm import Progress


@pytest.mark.parametrize(
    ("progress", "age", "lost"),
    [
        (Progress(delivered=False), 30, False),
        (Progress(delivered=False), 40, True),
        (Progress(delivered=True), 330, False),
        (Progress(delivered=True), 340, True),
        (Progress(delivered=True, timed_out=True), 1, True),
    ],
)
def test_a_command_is_lost_after_its_time_whatever_ssm_says(progress, age, lost):
    assert progress.is_lost(age, seconds=300) == lost
