"""The scaler's REST API."""
