"""One file for each step of a runner's life. A step advances and returns; none waits."""
