"""Which pool a job's labels lead to."""

import difflib
from collections.abc import Iterable

from hostler_scaler.store.records import Job
from hostler_shared.config import Config

# Comparing is slow and labels are users' text, so only this much of them is compared.
_COMPARED_LABELS = 20
_COMPARED_CHARACTERS = 100


def match_pool(labels: Iterable[str], config: Config) -> str | None:
    return next(iter(matching_pools(labels, config)), None)


def matching_pools(labels: Iterable[str], config: Config) -> list[str]:
    """As on GitHub, a runner needs every label of the job, in any case.

    The pool that the job names comes first, and then those with the fewest extra labels.
    """
    wanted = {label.lower() for label in labels}
    if config.github.default_pool and wanted <= {"self-hosted"}:
        return [config.github.default_pool]
    fits = [
        (name.lower() not in wanted, len(offered), name)
        for name, offered in config.runner_labels.items()
        if wanted and wanted <= offered
    ]
    return [name for _, _, name in sorted(fits)]


def allowed_pools(job: Job, config: Config) -> list[str]:
    """The matching pools that may run the job, as far as is known, with the best first."""
    return [
        name
        for name in matching_pools(job.labels, config)
        if not config.why_not_allowed(name, job.repository, job.public)
    ]


def nearest_pool(labels: Iterable[str], config: Config) -> tuple[str, list[str]] | None:
    """For labels that match nothing: the pool that comes closest, and the labels that it lacks."""
    labels = list(labels)

    def likeness(name: str) -> float:
        return sum(
            max(
                difflib.SequenceMatcher(None, label.lower()[:_COMPARED_CHARACTERS], each).ratio()
                for each in offered
            )
            for offered in [config.runner_labels[name]]
            for label in labels[:_COMPARED_LABELS]
        )

    if not config.pools:
        return None
    name = max(sorted(config.pools), key=likeness)
    return name, [label for label in labels if label.lower() not in config.runner_labels[name]]
