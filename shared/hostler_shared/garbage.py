"""The garbage collector's settings for a process that serves requests."""

import gc

# More than a busy moment's requests hold. At Python's default they outlive the young
# collections, and bring on full ones.
_YOUNG_OBJECTS = 10_000


def tune_collector() -> None:
    """Call once everything is imported, so that no collection goes over the libraries."""
    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
