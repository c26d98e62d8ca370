"""hostler.yaml: what it may hold, and how it is read."""

from hostler_shared.config.deployment import Config
from hostler_shared.config.live import LiveConfig
from hostler_shared.config.pool import PoolConfig
from hostler_shared.config.reading import ConfigError, load_config, parse_config

__all__ = ["Config", "ConfigError", "LiveConfig", "PoolConfig", "load_config", "parse_config"]
