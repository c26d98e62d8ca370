"""The steps of a runner's life, and the scaler's own questions about a job."""
