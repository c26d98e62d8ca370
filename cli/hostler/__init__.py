"""The commands, and the one place that wires the services together."""
