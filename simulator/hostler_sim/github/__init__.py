"""A simulated GitHub: Actions, self-hosted runners, webhooks and the REST API around them."""

from hostler_sim.github.accounts import Group, Repository
from hostler_sim.github.faults import Faults, Refusal
from hostler_sim.github.hooks import Send, http_sender
from hostler_sim.github.jobs import Event, Job, JobSpec, Run, Trigger
from hostler_sim.github.registry import Registration
from hostler_sim.github.settings import Settings
from hostler_sim.github.sim import SimGitHub

__all__ = [
    "Event",
    "Faults",
    "Group",
    "Job",
    "JobSpec",
    "Refusal",
    "Registration",
    "Repository",
    "Run",
    "Send",
    "Settings",
    "SimGitHub",
    "Trigger",
    "http_sender",
]
