"""Each cause of a wait, in words."""

from typing import NamedTuple

# For each cause: what the job waits for, and what happens next.
_CAUSES = {
    "approval": (
        "it waits for approval, or for its turn in a concurrency group",
        "It gets a runner once GitHub queues it.",
    ),
    "launching": ("a machine is being made ready", "A runner is registered when it is."),
    "runner_starting": (
        "a runner is starting",
        "It takes the job once it is online, and is replaced if it is not by boot_timeout.",
    ),
    "runner_online": ("a matching runner is online", "GitHub should assign the job in seconds."),
    "cap": ("the pool is at its max", "It is served, oldest job first, as machines come free."),
    "stockout": (
        "EC2 has no capacity (stockout)",
        "Hostler tries again every minute. More instance_types or subnets would help.",
    ),
    "quota": (
        "the AWS account is at a quota",
        "Hostler tries again every minute. Ask AWS for a higher quota.",
    ),
    "throttled": ("AWS is throttling launches", "Hostler tries again in seconds."),
    "launch_refused": (
        "EC2 refuses the launch",
        "Hostler tries again every minute. Run `hostler doctor`.",
    ),
    "image": (
        "the pool's image or settings cannot be launched",
        "Hostler keeps looking them up, and reloads the config when it changes.",
    ),
    "boot_failure": (
        "the pool's machines fail to boot or register",
        "Hostler tries one machine at a time, ever more slowly, until one works.",
    ),
    "runner_version": (
        "GitHub no longer accepts the runner version in the pool's image",
        "Bake a current runner, or let machines download one. Hostler keeps probing.",
    ),
    "paused": ("the pool is paused", "Run `hostler resume` on it."),
    "rate_limit": (
        "GitHub's rate limit holds up the runner's registration",
        "Hostler registers it as soon as the limit allows.",
    ),
    "registration": (
        "a runner cannot be registered",
        "Hostler tries again every minute. Run `hostler doctor`.",
    ),
    "runner_group": (
        "the pool's runner group cannot serve it",
        "Change the group's access on GitHub, or runner_group. Hostler notices within minutes.",
    ),
    "not_taken": (
        "matching runners were idle and GitHub gave it to none, as with max-parallel",
        "Hostler keeps a runner ready for its run, and adds more as its jobs start.",
    ),
    "passed_over": (
        "jobs that Hostler was not told of keep taking its runners",
        "Another is started after a pause. Check which repositories can use these runners.",
    ),
    "repository_cap": (
        "its repository is at max_per_repository",
        "It is served when one of that repository's jobs ends.",
    ),
    "unavailable": ("GitHub or the pool service does not answer", "Hostler tries every 3 s."),
    "unknown_pool": (
        "the pool service does not know its pool",
        "Compare the services' config hashes in `hostler status`.",
    ),
    "planning": ("a runner has yet to be asked for", "The planner is about to."),
}


class Reason(NamedTuple):
    cause: str
    text: str
    next: str | None


def reason_for(cause: str, detail: str | None = None) -> Reason:
    text, following = _CAUSES.get(cause, (cause, None))
    return Reason(cause, f"{text}: {detail}" if detail else text, following)
