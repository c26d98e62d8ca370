"""The record of each job: events, labels, look-ups and re-runs."""
