"""Lends out clean machines, from the best source."""

import hostler_shared  # noqa: F401  (It installs the aliases for old import paths.)
