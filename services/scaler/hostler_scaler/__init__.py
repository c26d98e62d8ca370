"""Keeps enough runners for the queued jobs."""

import hostler_shared  # noqa: F401  (It installs the aliases for old import paths.)
