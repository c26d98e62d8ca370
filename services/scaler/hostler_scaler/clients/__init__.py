"""The services that the scaler calls: GitHub and the pool."""
