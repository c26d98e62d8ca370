"""What a pool's runners are registered with."""

from hostler_shared.config import Config


def runner_shape(name: str, config: Config) -> str:
    """A string that changes whenever the config would register a runner differently."""
    return " ".join([config.pools[name].runner_group.lower(), *sorted(config.runner_labels[name])])
