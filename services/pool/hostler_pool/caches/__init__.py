"""Build caches: a snapshot for each job of a workflow, and a copy of it each time it runs."""
