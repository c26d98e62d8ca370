"""What the commands for a running Hostler do, and how they word it."""
