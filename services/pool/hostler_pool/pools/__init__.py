"""Each pool's own row: its settings, and what it has learned from its machines."""
