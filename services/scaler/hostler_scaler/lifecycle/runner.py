"""Which step a runner takes next."""

from hostler_scaler.context import Context
from hostler_scaler.lifecycle.liveness import step_busy, step_unoccupied
from hostler_scaler.lifecycle.registration import Registrar
from hostler_scaler.lifecycle.retirement import step_retiring
from hostler_scaler.records import Runner, RunnerState
from hostler_shared.clock import NEVER


async def step_runner(context: Context, registrar: Registrar, runner: Runner) -> Runner | float:
    match runner.state:
        case RunnerState.WAITING:
            return await registrar.step_waiting(runner)
        case RunnerState.STARTING | RunnerState.IDLE:
            return await step_unoccupied(context, runner)
        case RunnerState.BUSY:
            return await step_busy(context, runner)
        case RunnerState.RETIRING:
            return await step_retiring(context, runner)
    return NEVER
