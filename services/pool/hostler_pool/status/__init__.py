"""What the pool service reports about itself."""
