"""The transport between services, over real sockets."""

import asyncio
import gzip
from contextlib import asynccontextmanager

import httpx
import pytest

from hostler_shared.transport import LightTransport


@asynccontextmanager
async def answering(reply):
    """A client, and the requests that reached a server which says `reply`, or nothing for None."""
    heads, handlers = [], []

    async def serve(reader, writer):
        handlers.append(asyncio.current_task())
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        if reply is None:
            await reader.read()
        writer.write(reply or b"")
        writer.close()
        await writer.wait_closed()

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://user:s3cret@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        transport = LightTransport()

        async def get(path):
            timeout = {"timeout": httpx.Timeout(0.5).as_dict()}
            headers = {"Authorization": "Bearer t"}
            request = httpx.Request("GET", url + path, headers=headers, extensions=timeout)
            response = await transport.handle_async_request(request)
            await response.aread()
            return response

        yield get, heads
        await transport.aclose()
        await asyncio.gather(*handlers)


async def test_a_request_goes_as_written_and_a_compressed_reply_is_read():
    body = gzip.compress(b"hello")
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: %d\r\n\r\n" % len(body)
    async with answering(head + body) as (get, heads):
        assert (await get("/a%2Fb?c=%26+d")).text == "hello"
    assert heads[0].startswith(b"GET /a%2Fb?c=%26+d HTTP/1.1\r\n")
    assert b"authorization: bearer t\r\n" in heads[0].lower()


async def test_a_redirect_is_not_followed_with_the_token():
    reply = b"HTTP/1.1 307 Moved\r\nLocation: /elsewhere\r\nContent-Length: 0\r\n\r\n"
    async with answering(reply) as (get, heads):
        assert (await get("/")).status_code == 307
    assert len(heads) == 1


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (None, httpx.TimeoutException),
        (b"", httpx.ReadError),
        (b"SSH-2.0-other\r\n\r\n", httpx.ReadError),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut", httpx.ReadError),
    ],
    ids=["silent", "hung-up", "not-http", "cut-short"],
)
async def test_a_failure_is_one_of_httpxs_own(reply, error):
    async with answering(reply) as (get, _):
        with pytest.raises(error):
            await get("/")
