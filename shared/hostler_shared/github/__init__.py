"""GitHub's REST API and webhook payloads."""
