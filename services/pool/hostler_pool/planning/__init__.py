"""The pool's decisions, as pure functions of its records and the time."""
