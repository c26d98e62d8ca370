"""Warm data volumes, while no machine has them."""
