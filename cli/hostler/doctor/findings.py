"""What a check found, and what to do about it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from hostler_shared.errors import HostlerError, Unavailable


class Outcome(StrEnum):
    OK = "ok"
    WARNING = "warning"  # jobs run, but not as well as they could
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Finding:
    check: str
    subject: str | None
    outcome: Outcome
    detail: str
    remedy: str | None


@dataclass(frozen=True)
class Check:
    name: str
    subject: str | None = None  # the scope or pool, where there can be several

    def passed(self, detail: str) -> Finding:
        return Finding(self.name, self.subject, Outcome.OK, detail, None)

    def warned(self, detail: object, remedy: str) -> Finding:
        return Finding(self.name, self.subject, Outcome.WARNING, str(detail), remedy)

    def failed(self, detail: object, remedy: str) -> Finding:
        return Finding(self.name, self.subject, Outcome.FAILED, str(detail), remedy)

    def skipped(self, detail: str, remedy: str | None = None) -> Finding:
        return Finding(self.name, self.subject, Outcome.SKIPPED, detail, remedy)

    def refused(self, error: HostlerError, remedy: str) -> Finding:
        """A failure with `remedy`, unless the call got no answer: then the network is blamed."""
        if isinstance(error, Unavailable):
            remedy = "Check the address, the network and any proxy, then try again."
        return self.failed(error, remedy)


def describe(finding: Finding) -> str:
    title = f"{finding.check} ({finding.subject})" if finding.subject else finding.check
    outcome = finding.outcome.upper() if finding.outcome == Outcome.FAILED else finding.outcome
    lines = [*f"{title}: {finding.detail}".splitlines(), *filter(None, [finding.remedy])]
    return f"{outcome:<9}" + f"\n{'':<9}".join(lines)


def tally(findings: Sequence[Finding]) -> str:
    counts = Counter(finding.outcome for finding in findings)
    return ", ".join(f"{outcome}: {counts[outcome]}" for outcome in Outcome if counts[outcome])
