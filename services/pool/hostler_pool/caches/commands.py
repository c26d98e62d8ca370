"""Asking a machine's agent about its cache disk."""

from collections.abc import Mapping

from hostler_pool.agent.linux.platform import LINUX
from hostler_pool.agent.protocol import Question
from hostler_pool.aws.errors import Missing, NotYet
from hostler_pool.aws.ssm import Answer
from hostler_pool.context import Context
from hostler_pool.store.caches import Copy
from hostler_pool.store.transaction import Transaction


async def ask(
    context: Context, copy: Copy, question: Question, seconds: float, orders: Mapping[str, str]
) -> Answer | None:
    """Send the command, or look for its answer. One that is lost is sent again."""
    ssm, now = context.cloud.ssm, context.clock.now()
    if copy.command and copy.command_at:
        progress = await ssm.progress(copy.instance_id, copy.command)
        if progress.answer and not progress.timed_out:
            return progress.answer
        if not progress.is_lost(now - copy.command_at, seconds):
            return None
    try:
        command = await ssm.send(copy.instance_id, LINUX.command(question, orders), seconds)
    except (NotYet, Missing):
        return None
    await context.store.write(Transaction.change_copy, copy, command=command, command_at=now)
    return None
