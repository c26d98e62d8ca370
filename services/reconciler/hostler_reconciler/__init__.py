"""Publishes the job events that webhooks missed."""

import hostler_shared  # noqa: F401  (It installs the aliases for old import paths.)
