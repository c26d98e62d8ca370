"""What `target_wait` expects and chooses. Only `forecaster` and `queries` do I/O."""
