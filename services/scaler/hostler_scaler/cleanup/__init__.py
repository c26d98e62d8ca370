"""Removing what the records do not account for, and old records."""
