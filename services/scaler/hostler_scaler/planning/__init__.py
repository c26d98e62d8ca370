"""How many runners each pool needs. Every module but `planner` is free of I/O."""
