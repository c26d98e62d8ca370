"""Taking a runner's config back from its parameter."""

from hostler_pool.agent import protocol
from hostler_pool.context import Context
from hostler_pool.records import Machine


async def withdraw_config(context: Context, machine: Machine) -> bool:
    """True if no runner has started, and none now can."""
    name = protocol.parameter_name(context.deployment, machine.instance, str(machine.token))
    return await context.cloud.ssm.delete_parameter(name) and not machine.config_resent
