"""AWS as the pool sees it: a few typed calls, paced, with typed errors."""
