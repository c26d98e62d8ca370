"""Runner scale sets: one listener for each pool and scope, which stores what GitHub tells it."""
