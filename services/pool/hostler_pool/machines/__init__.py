"""One file for each step of a machine's life. A step advances and returns; none waits."""
