"""Which pool a job's labels lead to."""

import difflib
from collections.abc import Iterable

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
    fits = [
        (name.lower() not in wanted, len(offered), name)
        for name, offered in config.runner_labels.items()
        if wanted and wanted <= offered
    ]
    return [name for _, _, name in sorted(fits)]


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
