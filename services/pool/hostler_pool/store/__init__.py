"""The pool service's records, tables and transactions."""
