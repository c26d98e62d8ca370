"""Waits and costs: simulated before the money is spent, and measured after."""
