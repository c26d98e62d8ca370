"""Leases, by which the scaler borrows machines."""
