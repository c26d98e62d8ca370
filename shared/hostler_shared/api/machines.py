"""A machine's boot output, as the pool service reports it."""

from pydantic import BaseModel

from hostler_shared.api import Timestamp


class BootLog(BaseModel):
    instance_id: str
    text: str
    """The end of its console, 64 KB at most."""
    at: Timestamp
    """When that was read."""
