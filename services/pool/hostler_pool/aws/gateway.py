"""The one way out to AWS: paced, off the event loop, and without the SDK's own retries."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import boto3
from botocore import xform_name
from botocore.config import Config as BotoConfig
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from botocore.parsers import ResponseParserError
from prometheus_client import Counter

from hostler_pool.aws.errors import Denied, Throttled, classify
from hostler_shared.errors import HostlerError, Unavailable
from hostler_shared.pacing import Pacer
from hostler_shared.runtime import Runtime

Document = dict[str, Any]
Transport = Callable[[str, str, Document], Awaitable[Document]]
"""Makes one call, given the service, the operation and its parameters. Raises as boto3 does."""

_THREADS = 32
_THROTTLE_PAUSES = (0.5, 1.0, 2.0)

# Calls a second, and the burst: AWS's default buckets, with the bursts a little short, since the
# network bunches calls up. AWS publishes no figure for SSM's commands and listings.
_LIMITS: Mapping[str, tuple[float, float]] = {
    "StartInstances": (2, 4),
    "TerminateInstances": (5, 90),
    "CreateTags": (8, 80),  # the agents' finish tags come out of the same bucket
    "DeleteTags": (10, 90),
    "DeleteVolume": (5, 90),
    "PutParameter": (3, 1),
    "DeleteParameter": (2, 2),  # of 5: the agents need the rest
    "DeleteParameters": (1, 1),
    "DescribeParameters": (2, 2),
    "SendCommand": (5, 10),
    "GetCommandInvocation": (20, 20),
}
_DESCRIBE_LIMIT = (20, 90)
_OTHER_LIMIT = (5, 45)


def boto3_transport(session: boto3.Session, endpoint_url: str | None = None) -> Transport:
    config = BotoConfig(
        # The SDK would retry a stockout, and drain the launch bucket doing it.
        retries={"total_max_attempts": 1},
        connect_timeout=5,
        read_timeout=60,
        max_pool_connections=_THREADS,
    )
    threads = ThreadPoolExecutor(_THREADS, "aws")

    @cache
    def client(service: Any) -> Any:
        # The price list is served from a few regions only, for all of them.
        region = "us-east-1" if service == "pricing" else None
        return session.client(service, region, endpoint_url=endpoint_url, config=config)

    async def call(service: str, operation: str, params: Document) -> Document:
        method: Callable[..., Document] = getattr(client(service), xform_name(operation))
        return await asyncio.get_running_loop().run_in_executor(threads, partial(method, **params))

    return call


class Aws:
    def __init__(self, runtime: Runtime, transport: Transport) -> None:
        self._runtime, self._transport = runtime, transport
        self._pacers: dict[tuple[str, float | None], Pacer] = {}
        self._calls = Counter(
            "hostler_aws_calls",
            "Calls to AWS, by outcome",
            ["operation", "outcome"],
            registry=runtime.metrics,
        )

    async def call(
        self, service: str, operation: str, *, urgent: bool = True, cost: float = 1, **params: Any
    ) -> Document:
        """Calls that no job waits for say `urgent=False`, and go after those that one does.

        A `cost` above 1 slows calls to that fraction of the operation's rate.
        """
        pacer = self._pacer(operation)
        for pause in _THROTTLE_PAUSES:
            await pacer.take(urgent=urgent, cost=cost)
            try:
                return await self._call_once(service, operation, params)
            except Throttled:
                pacer.throttled()
                await self._runtime.clock.sleep(pause)
        await pacer.take(urgent=urgent, cost=cost)
        return await self._call_once(service, operation, params)

    async def listing(
        self, service: str, operation: str, key: str, *, urgent: bool = False, **params: Any
    ) -> list[Any]:
        entries = []
        while True:
            page = await self.call(service, operation, urgent=urgent, **params)
            entries += page.get(key, [])
            if not page.get("NextToken"):
                return entries
            params["NextToken"] = page["NextToken"]

    async def _call_once(self, service: str, operation: str, params: Document) -> Document:
        failure: HostlerError
        try:
            reply = await self._transport(service, operation, params)
        except ClientError as error:
            details = error.response.get("Error", {})
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400)
            # SSM's validation errors can quote the value, which is a runner's credentials.
            message = "" if operation == "PutParameter" else details.get("Message") or ""
            failure = classify(
                details.get("Code") or "", f"{message} ({operation})".strip(), status
            )
        except NoCredentialsError:
            failure = Denied("no AWS credentials were found")
        except (BotoCoreError, ResponseParserError) as error:
            failure = Unavailable(f"AWS did not answer {operation}: {type(error).__name__}")
        else:
            self._calls.labels(operation, "ok").inc()
            return reply
        self._calls.labels(operation, type(failure).__name__).inc()
        raise failure

    def _pacer(self, operation: str) -> Pacer:
        raised = self._runtime.config.current.aws.rate_limits.get(operation)
        if (operation, raised) not in self._pacers:
            default = _DESCRIBE_LIMIT if operation.startswith("Describe") else _OTHER_LIMIT
            rate, burst = _LIMITS.get(operation, default)
            if raised:
                rate, burst = raised, max(burst, raised / 3)
            self._pacers[operation, raised] = Pacer(self._runtime.clock, rate, burst)
        return self._pacers[operation, raised]
