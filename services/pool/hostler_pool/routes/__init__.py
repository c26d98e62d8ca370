"""The pool's REST API."""
