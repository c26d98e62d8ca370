"""Build caches: what the scaler asks for a job, and what the pool service reports."""

from typing import Annotated

from pydantic import BaseModel, Field

from hostler_shared.api import Name, Timestamp

_Id = Annotated[int, Field(ge=0, lt=2**63)]
_Text = Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")]


class CacheJob(BaseModel):
    """Whose cache it is, by GitHub's API."""

    repository_id: _Id
    repository: Name
    workflow_id: _Id
    workflow: _Text
    name: _Text


class CacheRequest(BaseModel):
    job: CacheJob | None
    """Null if it may have no cache."""
    writes: bool = False
    """Whether its copy is saved if it succeeds."""
    reason: _Text = ""
    """Why it may not have one, or may not write."""
    assigned_at: Timestamp


class CacheView(BaseModel):
    id: str
    """The EBS snapshot's."""
    pool: str
    repository: str
    workflow: str
    job: str
    size_gib: float
    saved_at: Timestamp
    used_at: Timestamp
    hits: int
    """The copies made of it, and of those that it has replaced."""


class CachePage(BaseModel):
    caches: list[CacheView]
    next: str | None


class CacheUse(BaseModel):
    hits: int = 0
    """Of the last day, as the misses are. A job that may have no cache is neither."""
    misses: int = 0
    caches: int = 0
    stored_gib: float = 0.0
