"""Prices, from which the spend is worked out."""
