"""Turns a signed delivery from GitHub into a stored job event."""
