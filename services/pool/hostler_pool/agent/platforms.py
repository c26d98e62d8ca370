"""The platform of each operating system."""

from collections.abc import Mapping

from hostler_pool.agent.linux.platform import LINUX
from hostler_pool.agent.platform import Platform
from hostler_pool.agent.windows.platform import WINDOWS

PLATFORMS: Mapping[str, Platform] = {"linux": LINUX, "windows": WINDOWS}
