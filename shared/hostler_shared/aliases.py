"""The alias table: where the names of release 0.1 are now. `alias_finder` serves them from here.

A name whose arguments or result have changed points at an adapter in its package's `compat`.
"""

# For each old module, the modules that now hold its names. They are searched in order.
MOVED: dict[str, tuple[str, ...]] = {
    "hostler_pool.agent.protocol": ("hostler_pool.agent.linux.commands",),
    "hostler_pool.agent.userdata": ("hostler_pool.agent.linux.userdata",),
    "hostler_pool.allocator": (),
    "hostler_pool.aws.models": ("hostler_pool.compat",),
    "hostler_pool.definitions": ("hostler_pool.pools.definitions",),
    "hostler_pool.housekeeping": ("hostler_pool.cleanup.strays",),
    "hostler_pool.ledger": (),
    "hostler_pool.lending": (
        "hostler_pool.leases.requests",
        "hostler_pool.machines.handover",
        "hostler_pool.machines.release",
    ),
    "hostler_pool.lifecycle": (),
    "hostler_pool.lifecycle.commands": ("hostler_pool.machines.commands",),
    "hostler_pool.lifecycle.data_disk": (
        "hostler_pool.machines.data_disk",
        "hostler_pool.volumes.transitions",
    ),
    "hostler_pool.lifecycle.launch": ("hostler_pool.machines.launch",),
    "hostler_pool.lifecycle.leased": ("hostler_pool.machines.leased",),
    "hostler_pool.lifecycle.liveness": ("hostler_pool.machines.liveness",),
    "hostler_pool.lifecycle.machine": ("hostler_pool.machines.steps",),
    "hostler_pool.lifecycle.outcomes": (
        "hostler_pool.pools.definitions",
        "hostler_pool.machines.retirement",
        "hostler_pool.pools.feedback",
        "hostler_pool.compat",
    ),
    "hostler_pool.lifecycle.prepare": ("hostler_pool.machines.preparation",),
    "hostler_pool.lifecycle.reclaim": (
        "hostler_pool.machines.reclaim",
        "hostler_pool.machines.withdrawal",
        "hostler_pool.machines.orphans",
    ),
    "hostler_pool.lifecycle.reset": ("hostler_pool.machines.reset",),
    "hostler_pool.lifecycle.stopped": ("hostler_pool.machines.stopped",),
    "hostler_pool.lifecycle.terminate": ("hostler_pool.machines.termination",),
    "hostler_pool.lifecycle.volume": ("hostler_pool.volumes.steps",),
    "hostler_pool.list_prices": ("hostler_pool.billing.list_prices",),
    "hostler_pool.overview": ("hostler_pool.status.overview",),
    "hostler_pool.planning.health": ("hostler_pool.pools.health",),
    "hostler_pool.planning.offerings": ("hostler_pool.pools.offerings",),
    "hostler_pool.planning.rules": (),
    "hostler_pool.planning.serving": ("hostler_pool.planning.supply",),
    "hostler_pool.planning.timings": ("hostler_pool.pools.timings",),
    "hostler_pool.prices": ("hostler_pool.billing.prices",),
    "hostler_pool.records": ("hostler_pool.store.machines", "hostler_pool.store.records"),
    "hostler_pool.retention": ("hostler_pool.cleanup.retention",),
    "hostler_pool.spec": ("hostler_pool.aws.placement", "hostler_pool.aws.spec"),
    "hostler_pool.survey": ("hostler_pool.cleanup.survey",),
    "hostler_pool.tables": ("hostler_pool.store.tables",),
    "hostler_pool.usage": ("hostler_pool.store.usage",),
    "hostler_reconciler.allowance": ("hostler_reconciler.clients.allowance",),
    "hostler_reconciler.looks": (),
    "hostler_reconciler.looks.deliveries": ("hostler_reconciler.polling.deliveries",),
    "hostler_reconciler.looks.discovery": (),
    "hostler_reconciler.looks.repository": ("hostler_reconciler.polling.repository",),
    "hostler_reconciler.looks.run": ("hostler_reconciler.polling.run",),
    "hostler_reconciler.reader": ("hostler_reconciler.clients.github",),
    "hostler_reconciler.record": ("hostler_reconciler.clients.scaler",),
    "hostler_reconciler.schedule": ("hostler_reconciler.polling.schedule",),
    "hostler_reconciler.tables": (
        "hostler_reconciler.store.tables",
        "hostler_reconciler.store.lead",
        "hostler_reconciler.store.spending",
    ),
    "hostler_reconciler.timings": ("hostler_reconciler.timeouts",),
    "hostler_scaler.causes": ("hostler_scaler.status.reasons",),
    "hostler_scaler.context": ("hostler_scaler.store.store",),
    "hostler_scaler.demand": ("hostler_scaler.planning.demand",),
    "hostler_scaler.directory": ("hostler_scaler.clients.github_cache",),
    "hostler_scaler.explaining": ("hostler_scaler.status.explanation",),
    "hostler_scaler.gauges": ("hostler_scaler.status.gauges",),
    "hostler_scaler.housekeeping": ("hostler_scaler.cleanup.strays",),
    "hostler_scaler.intake": ("hostler_scaler.jobs.intake", "hostler_scaler.runners.transitions"),
    "hostler_scaler.labels": ("hostler_scaler.jobs.labels", "hostler_scaler.runners.shape"),
    "hostler_scaler.leases": ("hostler_scaler.clients.leases",),
    "hostler_scaler.lifecycle": (),
    "hostler_scaler.lifecycle.job": ("hostler_scaler.jobs.steps",),
    "hostler_scaler.lifecycle.liveness": ("hostler_scaler.runners.liveness",),
    "hostler_scaler.lifecycle.registration": ("hostler_scaler.runners.registration",),
    "hostler_scaler.lifecycle.rerun": ("hostler_scaler.jobs.rerun",),
    "hostler_scaler.lifecycle.retirement": ("hostler_scaler.runners.retirement",),
    "hostler_scaler.lifecycle.runner": ("hostler_scaler.runners.steps",),
    "hostler_scaler.merging": ("hostler_scaler.jobs.events",),
    "hostler_scaler.placing": ("hostler_scaler.jobs.placement",),
    "hostler_scaler.plan": (
        "hostler_scaler.runners.transitions",
        "hostler_scaler.planning.plan",
        "hostler_scaler.planning.lanes",
        "hostler_scaler.planning.supply",
    ),
    "hostler_scaler.planner": (
        "hostler_scaler.planning.planner",
        "hostler_scaler.runners.transitions",
    ),
    "hostler_scaler.records": ("hostler_scaler.store.records",),
    "hostler_scaler.retention": ("hostler_scaler.cleanup.retention",),
    "hostler_scaler.status.gathering": ("hostler_scaler.status.overview",),
    "hostler_scaler.status.records": ("hostler_scaler.status.queries",),
    "hostler_scaler.tables": ("hostler_scaler.store.tables",),
    "hostler_shared.github.wire": ("hostler_shared.github.calls",),
    "hostler_shared.storage.database": ("hostler_shared.compat",),
    "hostler_shared.storage.prepared": ("hostler_shared.compat",),
    "hostler_shared.storage.rows": ("hostler_shared.compat",),
    "hostler_shared.storage.worker": ("hostler_shared.worker",),
    "hostler_shared.transport": ("hostler_shared.compat",),
}

# These come before `MOVED`.
RENAMED: dict[str, str] = {
    "hostler_pool.allocator.allocate": "hostler_pool.planning.planner.plan_pool",
    "hostler_pool.ledger.Ledger": "hostler_pool.store.transaction.Transaction",
    "hostler_pool.planning.rules.Rules": "hostler_pool.compat.Rules",
    "hostler_reconciler.allowance.BURST": "hostler_reconciler.clients.allowance.BURST_SHARE",
    "hostler_reconciler.allowance.STEADY": "hostler_reconciler.clients.allowance.STEADY_SHARE",
    "hostler_reconciler.looks.Means": "hostler_reconciler.polling.context.Context",
    "hostler_reconciler.looks.deliveries.DeliveriesLook": (
        "hostler_reconciler.polling.deliveries.DeliveriesPoller"
    ),
    "hostler_reconciler.looks.discovery.DiscoveryLook": (
        "hostler_reconciler.polling.discovery.DiscoveryPoller"
    ),
    "hostler_reconciler.looks.repository.OldRunsLook": (
        "hostler_reconciler.polling.repository.OldRunsPoller"
    ),
    "hostler_reconciler.looks.repository.RepositoryLook": (
        "hostler_reconciler.polling.repository.RepositoryPoller"
    ),
    "hostler_reconciler.looks.run.RunLook": "hostler_reconciler.polling.run.RunPoller",
    "hostler_reconciler.reader.Reader": "hostler_reconciler.clients.github.GitHubReader",
    "hostler_reconciler.record.Record": "hostler_reconciler.clients.scaler.ScalerClient",
    "hostler_reconciler.schedule.Look": "hostler_reconciler.polling.poller.Poller",
    "hostler_reconciler.tables.request_look": "hostler_reconciler.store.lead.request_poll",
    "hostler_reconciler.timings.FIRST_RETRY": "hostler_shared.compat.FIRST_RETRY",
    "hostler_reconciler.timings.OUTAGE_RETRY": "hostler_shared.compat.OUTAGE_RETRY",
    "hostler_reconciler.timings.REFUSAL_RETRY": "hostler_shared.compat.REFUSAL_RETRY",
    "hostler_scaler.directory.Directory": "hostler_scaler.clients.github_cache.GitHubCache",
    "hostler_scaler.labels.runner_labels": "hostler_scaler.compat.runner_labels",
    "hostler_scaler.merging.placement": "hostler_scaler.compat.placement",
    "hostler_scaler.plan.Snapshot": "hostler_scaler.compat.Snapshot",
    "hostler_scaler.records.Farewell": "hostler_scaler.store.records.RetireReason",
    "hostler_scaler.records.Runner": "hostler_scaler.compat.Runner",
    "hostler_shared.github.limits.FIRST_PAUSE_SECONDS": (
        "hostler_shared.compat.FIRST_PAUSE_SECONDS"
    ),
    "hostler_shared.github.limits.LONGEST_PAUSE_SECONDS": (
        "hostler_shared.compat.LONGEST_PAUSE_SECONDS"
    ),
    "hostler_shared.github.wire.Wire": "hostler_shared.github.connection.Connection",
    "hostler_shared.storage.worker.Worker": "hostler_shared.compat.Worker",
}
