"""The life of an instance: launch, stop, start, root replacement and termination."""

from collections.abc import Callable

from hostler_shared.clock import HOUR
from hostler_sim.aws.account import Account
from hostler_sim.aws.billing import Ledger
from hostler_sim.aws.capacity import Capacity
from hostler_sim.aws.checks import Checks
from hostler_sim.aws.disks import Disks
from hostler_sim.aws.guest.system import Guest
from hostler_sim.aws.resources import Boot, Contents, Instance, ResetTask
from hostler_sim.aws.script import Steps

_STAYS_LISTED = HOUR
USER_SHUTDOWN = "Client.UserInitiatedShutdown"


class Lifecycle:
    """Carries out changes that the API has already found legal."""

    def __init__(
        self,
        account: Account,
        capacity: Capacity,
        disks: Disks,
        checks: Checks,
        ledger: Ledger,
        new_guest: Callable[[Instance], Guest],
    ) -> None:
        self._account = account
        self._capacity = capacity
        self._disks = disks
        self._checks = checks
        self._ledger = ledger
        self._new_guest = new_guest

    def launch(self, instance: Instance) -> None:
        self._account.instances.add(instance)
        self._power_on(instance)
        instance.script.run(self._coming_up(instance, self._account.world.timings.launch))

    def plant(self, instance: Instance, stopped: bool) -> None:
        """Add an instance that was there all along."""
        self._account.instances.add(instance)
        if stopped:
            self._account.set_state(instance, "stopped")
        else:
            self._power_on(instance)
            self._run(instance)
            instance.guest = self._new_guest(instance)
        del instance.history[:-1]

    def start(self, instance: Instance) -> None:
        instance.warming = False
        instance.launched_at = self._account.clock.now()
        instance.boot = Boot("stopped", instance.launched_at)
        self._power_on(instance)
        instance.script.run(self._starting(instance))

    def stop(self, instance: Instance) -> None:
        self._power_off(instance, "stopping", USER_SHUTDOWN)
        instance.script.run(self._stopping(instance))

    def terminate(self, instance: Instance, reason: str) -> None:
        if instance.state not in ("shutting-down", "terminated"):
            self._power_off(instance, "shutting-down", reason)
            instance.script.run(self._terminating(instance))

    def reset(self, instance: Instance, task: ResetTask) -> None:
        self._shut_down_guest(instance)
        instance.resets.append(task)
        instance.boot = Boot("reused", task.created_at)
        self._account.set_state(task, "pending")
        instance.script.run(self._resetting(instance, task))

    def _coming_up(self, instance: Instance, median_seconds: float) -> Steps:
        seconds = self._account.draw(median_seconds)
        pending = seconds * self._account.settings.pending_share
        yield pending
        self._run(instance)
        yield seconds - pending
        self._boot(instance)

    def _starting(self, instance: Instance) -> Steps:
        account = self._account
        median = account.world.timings.start
        if account.happens(account.faults.start_failure_rate):
            yield account.draw(median) * account.settings.pending_share
            self._power_off(instance, "stopped", "Server.InternalError")
        elif not account.happens(account.faults.start_hang_rate):
            yield from self._coming_up(instance, median)

    def _stopping(self, instance: Instance) -> Steps:
        account = self._account
        if not account.happens(account.faults.stop_hang_rate):
            yield account.draw(account.world.timings.stop)
            account.set_state(instance, "stopped")

    def _terminating(self, instance: Instance) -> Steps:
        account = self._account
        yield account.draw(account.world.timings.stop)
        account.set_state(instance, "terminated")
        self._disks.release_all(instance)
        account.expire(_STAYS_LISTED, lambda: self._forget(instance))

    def _forget(self, instance: Instance) -> None:
        self._account.instances.remove(instance)
        for task in instance.resets:
            del self._account.reset_tasks[task.id]

    def _resetting(self, instance: Instance, task: ResetTask) -> Steps:
        account, faults = self._account, self._account.faults
        seconds = account.draw(account.world.timings.reset)
        task_seconds = seconds * account.settings.reset_task_share
        hangs = account.happens(faults.reset_hang_rate)
        detaches = account.happens(faults.reset_detached_rate)
        fails = account.happens(faults.reset_failure_rate)
        yield 0.0
        account.set_state(task, "in-progress")
        if hangs:
            return
        yield task_seconds
        if detaches:
            self._disks.disconnect(instance.root)
            self._end_reset(instance, "failed-detached")
            return
        if not fails:
            self._replace_root(instance, task)
        self._end_reset(instance, "failed" if fails else "succeeded")
        yield seconds - task_seconds
        self._boot(instance)

    def _replace_root(self, instance: Instance, task: ResetTask) -> None:
        """The new root has neither the old one's tags nor its DeleteOnTermination."""
        old = instance.root
        self._disks.disconnect(old)
        if task.delete_replaced:
            self._disks.delete(old)
        new = self._disks.create(old.spec, instance.zone, instance.owner, {}, instance.planted)
        self._disks.connect(new, instance, instance.image.root_device, False)

    def _end_reset(self, instance: Instance, state: str) -> None:
        if task := instance.reset:
            task.completed_at = self._account.clock.now()
            self._account.set_state(task, state)

    def _power_on(self, instance: Instance) -> None:
        instance.state_reason = None
        self._account.set_state(instance, "pending")
        self._capacity.take(instance)
        self._checks.powered_on(instance)

    def _run(self, instance: Instance) -> None:
        self._account.set_state(instance, "running")
        self._ledger.open_instance(instance)

    def _boot(self, instance: Instance) -> None:
        account = self._account
        if instance.image.root_device not in instance.volumes:
            instance.console = ["No bootable device."]
        elif account.happens(account.faults.boot_hang_rate):
            instance.console = ["INFO: task systemd:1 blocked for more than 120 seconds."]
        else:
            instance.console = ["Reached target multi-user.target."]
            instance.guest = self._new_guest(instance)

    def _power_off(self, instance: Instance, state: str, reason: str) -> None:
        self._shut_down_guest(instance)
        self._end_reset(instance, "failed")
        if instance.powered:
            self._capacity.give_back(instance)
            self._checks.powered_off(instance)
            self._ledger.close(instance)
        instance.instance_store = Contents()
        instance.state_reason = reason
        self._account.set_state(instance, state)

    def _shut_down_guest(self, instance: Instance) -> None:
        if instance.guest:
            instance.guest.shut_down()
            instance.guest = None
