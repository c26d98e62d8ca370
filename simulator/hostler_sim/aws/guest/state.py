"""What the agent knows during one boot, and how it gives up."""

from dataclasses import dataclass

from hostler_pool.agent.protocol import Phase
from hostler_sim.aws.account import Account
from hostler_sim.aws.resources import Instance, Volume


class GaveUp(Exception):
    def __init__(self, code: str, reason: str, output: str = "") -> None:
        super().__init__(f"{code}: {reason}")
        self.output = output


@dataclass
class AgentState:
    account: Account
    instance: Instance
    phase: Phase = Phase.PREPARING
    detail: str = ""
    output: str = ""  # of the step that failed
    sealed: bool = False
    data_disk: Volume | None = None  # mounted

    @property
    def line(self) -> str:
        return f"{self.phase} {self.detail}".rstrip()

    def enter(self, phase: Phase, detail: str = "") -> None:
        self.phase, self.detail = phase, detail
        self.instance.console.append(f"hostler-agent: {self.line}")

    def order(self, name: str) -> str | None:
        """Tags come first, except on Xen, whose metadata does not follow them."""
        instance = self.instance
        sees_tags = instance.metadata_tags and instance.kind.hypervisor != "xen"
        return (sees_tags and instance.tags.get(name)) or instance.root.contents.orders.get(name)
