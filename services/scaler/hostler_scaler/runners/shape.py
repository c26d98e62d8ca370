"""What a pool's runners are registered with."""

from hostler_shared.config import Config

IN_A_SET = ", in a scale set"  # No label has a comma.


def runner_shape(name: str, config: Config) -> str:
    """A string that changes whenever the config would register a runner differently."""
    pool = config.pools[name]
    shape = " ".join([pool.runner_group.lower(), *sorted(config.runner_labels[name])])
    return shape + IN_A_SET if pool.scale_set else shape
