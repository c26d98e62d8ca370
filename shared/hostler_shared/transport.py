"""An httpx transport on aiohttp. httpx's own spends several times the CPU on each request."""

from functools import cached_property

import aiohttp
import httpx
from yarl import URL


class LightTransport(httpx.AsyncBaseTransport):
    """Knows no cookies, redirects or proxies, and trusts the certificates that httpx does."""

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=httpx.create_ssl_context()),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
        )

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        seconds = request.extensions["timeout"]
        try:
            async with self._session.request(
                request.method,
                URL(str(request.url.copy_with(userinfo=b"")), encoded=True),
                headers=request.headers.multi_items(),
                data=request.content or None,
                allow_redirects=False,
                timeout=aiohttp.ClientTimeout(seconds["read"], sock_connect=seconds["connect"]),
            ) as reply:
                body = httpx.ByteStream(await reply.read())
                return httpx.Response(reply.status, headers=reply.raw_headers, stream=body)
        except TimeoutError as error:
            raise httpx.TimeoutException(str(error)) from error
        except aiohttp.ClientConnectorError as error:
            raise httpx.ConnectError(str(error)) from error
        except aiohttp.ClientError as error:
            raise httpx.ReadError(str(error)) from error

    async def aclose(self) -> None:
        await self._session.close()
