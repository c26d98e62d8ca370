"""Ending a machine at `max_job_time`.

The pool's clock may have been set forward, so the machine is first asked how long its job has run.
"""

from hostler_pool import timeouts
from hostler_pool.agent.protocol import Phase
from hostler_pool.context import Context
from hostler_pool.machines.commands import probe, silence
from hostler_pool.machines.retirement import retire
from hostler_pool.store.machines import NO_TASK, Ending, Machine
from hostler_shared.steps import Outcome, Proceed, Requeue

# A job can forge the answer, so it is believed only this many times in one lease.
MAX_EXTENSIONS = 3


async def step_overtime(context: Context, machine: Machine, limit: float) -> Outcome[Machine]:
    now = context.clock.now()
    if machine.overdue_at is None:
        machine = await context.store.change(machine, overdue_at=now, **NO_TASK)
    unanswered_for = min(silence(machine, now), now - (machine.overdue_at or now))
    if machine.extensions < MAX_EXTENSIONS and unanswered_for < timeouts.LAST_WORD:
        machine, status = await probe(context, machine)
        if status is None or status.phase is None:
            return Requeue(context.clock.now() + (timeouts.POLL if status else timeouts.SOON))
        # A runner that is listening may take a job at any moment.
        age = 0.0 if status.phase == Phase.LISTENING else status.job_seconds
        if age is not None and age < limit:
            extensions, active_at = machine.extensions + 1, context.clock.now() - age
            return Proceed(
                await context.store.change(
                    machine, active_at=active_at, extensions=extensions, overdue_at=None
                )
            )
    return Proceed(await context.store.write(retire, machine, Ending.MAX_JOB_TIME))
