"""One boot of an instance: it runs Hostler's agent, and answers SSM commands."""

import shlex

from hostler_pool.agent import protocol
from hostler_pool.agent.protocol import AgentSettings, Phase
from hostler_sim.aws.account import Account
from hostler_sim.aws.gateway import Gateway
from hostler_sim.aws.guest.handover import Handover
from hostler_sim.aws.guest.invocation import Invocation
from hostler_sim.aws.guest.preparation import prepare
from hostler_sim.aws.guest.runner import Runner
from hostler_sim.aws.guest.state import AgentState, GaveUp
from hostler_sim.aws.jobs import JobRecord, Jobs
from hostler_sim.aws.resources import Instance, Volume
from hostler_sim.aws.script import Script, Steps
from hostler_sim.runners import RunnerService

_ORDER = protocol.order_command({})
_EXIT_REFUSED = 2
_EXIT_NOT_FOUND = 127
_EXIT_TERMINATED = 143


class Guest:
    def __init__(
        self,
        account: Account,
        gateway: Gateway,
        runners: RunnerService,
        jobs: Jobs,
        instance: Instance,
    ) -> None:
        self._account = account
        self._instance = instance
        self._state = AgentState(account, instance)
        self._script = Script(account.clock)
        self._handover = Handover(self._state, gateway)
        self._runner = Runner(account, runners, jobs, instance, on_exit=self._script.wake)
        self._awaiting: list[Invocation] = []
        self._responsive = True
        if instance.agent:
            instance.boot.agent_ran_at = account.clock.now()
            self._script.run(self._agent(instance.agent))

    @property
    def job(self) -> JobRecord | None:
        return self._runner.job

    def notice_change(self) -> None:
        """A tag or disk changed. The agent would see that at its next poll."""
        if self._state.phase in (Phase.PREPARING, Phase.READY):
            self._script.wake(
                self._account.rng.random() * self._account.settings.order_poll_seconds
            )

    def lose_disk(self, volume: Volume) -> None:
        """Docker does not survive its disk being taken while mounted."""
        state = self._state
        waiting = self._responsive and state.phase in (Phase.PREPARING, Phase.READY)
        if waiting and volume is state.data_disk:
            self._script.run(self._fail(GaveUp("disk", f"{volume.id} was detached while mounted")))

    def freeze(self) -> None:
        self._responsive = False
        self._script.cancel()

    def shut_down(self) -> None:
        self.freeze()
        self._runner.kill()
        for invocation in self._awaiting:
            invocation.end(self._account.clock.now(), _EXIT_TERMINATED)

    def deliver(self, invocation: Invocation, after_seconds: float) -> None:
        self._account.clock.call_later(after_seconds, lambda: self._execute(invocation))

    def _agent(self, settings: AgentSettings) -> Steps:
        try:
            yield from prepare(self._state, settings)
            self._state.enter(Phase.READY)
            self._answer_awaiting()
            config = yield from self._handover.await_config(settings.deployment)
            exit_code = yield from self._runner.serve(config)
        except GaveUp as failure:
            yield from self._fail(failure)
        else:
            self._state.enter(Phase.EXITED, str(exit_code))
            yield from self._handover.tag_finished()

    def _fail(self, failure: GaveUp) -> Steps:
        if failure.output:
            self._state.output = f"{failure.output}\n"
            self._instance.console.append(failure.output)
        self._state.enter(Phase.FAILED, str(failure))
        self._answer_awaiting()
        yield from self._handover.tag_finished()

    def _execute(self, invocation: Invocation) -> None:
        if not self._responsive:
            return
        command, now = invocation.command, self._account.clock.now()
        invocation.start(now)
        if command in (protocol.AWAIT_READY, protocol.SEAL):
            self._awaiting.append(invocation)
            self._answer_awaiting()
        elif command.startswith(_ORDER):
            if self._instance.agent:  # otherwise the command waits for one for ever
                self._take_orders(invocation)
        elif command == protocol.STATUS and self._instance.agent:
            invocation.end(now, 0, f"{Phase.BUSY if self.job else self._state.line}\n")
        else:
            invocation.end(now, _EXIT_NOT_FOUND, stderr="command not found\n")

    def _take_orders(self, invocation: Invocation) -> None:
        now = self._account.clock.now()
        pairs = [pair.partition("=") for pair in shlex.split(invocation.command[len(_ORDER) :])]
        orders = {name: value for name, _, value in pairs}
        if orders.keys() - {protocol.TOKEN_ORDER, protocol.DATA_ORDER}:
            invocation.end(now, _EXIT_REFUSED, stderr="hostler-agent: unknown order\n")
            return
        self._instance.root.contents.orders.update(orders)
        invocation.end(now, 0)
        self.notice_change()

    def _answer_awaiting(self) -> None:
        state, now = self._state, self._account.clock.now()
        if state.phase is Phase.PREPARING:
            return
        stdout = f"{state.line}\n{state.output}"
        for invocation in self._awaiting:
            if state.phase is Phase.FAILED:
                invocation.end(now, 1, stdout)
            elif invocation.command == protocol.AWAIT_READY:
                invocation.end(now, 0, stdout)
            elif state.phase is not Phase.READY:
                refusal = "hostler-agent: only a ready machine can be sealed\n"
                invocation.end(now, _EXIT_REFUSED, stdout, refusal)
            elif now <= invocation.deadline:
                state.sealed, state.data_disk = True, None
                invocation.end(now, 0, stdout)
        self._awaiting.clear()
