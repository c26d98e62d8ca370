"""How many runners each pool needs. All but `planner` are pure functions."""
