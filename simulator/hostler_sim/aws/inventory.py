"""The resources that a deployment still holds, which the leak check compares with its config."""

from dataclasses import dataclass, field

from hostler_sim.aws.account import Account


@dataclass(frozen=True)
class Inventory:
    running: list[str]  # instance ids, `pending` included
    stopped: list[str]  # `stopping` included
    volumes: list[str]  # unattached, whether tagged or not
    parameters: list[str]  # names
    launch_templates: list[str]  # names
    snapshots: list[str] = field(default_factory=list)


def take_inventory(account: Account, deployment: str) -> Inventory:
    instances = [i for i in account.instances.by_id.values() if i.owner.deployment == deployment]
    volumes = [v for v in account.volumes.by_id.values() if v.owner.deployment == deployment]
    templates, snapshots = account.templates.by_id.values(), account.snapshots.by_id.values()
    return Inventory(
        running=[i.id for i in instances if i.powered],
        stopped=[i.id for i in instances if i.state in ("stopping", "stopped")],
        volumes=[v.id for v in volumes if not v.attachment],
        parameters=[p.id for p in account.parameters.values() if p.owner.deployment == deployment],
        launch_templates=[t.name for t in templates if t.owner.deployment == deployment],
        snapshots=[s.id for s in snapshots if s.owner.deployment == deployment],
    )
