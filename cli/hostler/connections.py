"""Limits on a request that is still arriving. Uvicorn has none of its own."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

HEADER_SECONDS = 10.0  # GitHub gives a whole delivery no longer than this
BODY_SECONDS = 30.0  # longer than the webhook's own limit, so that the webhook answers first
MAX_HEADER_BYTES = 64 * 2**10  # a delivery has about 1 KB, and a browser's cookies a few more


class LimitedConnection(HttpToolsProtocol):
    """Closes a connection whose request does not arrive in time, or whose headers never end."""

    header_seconds = HEADER_SECONDS
    body_seconds = BODY_SECONDS

    _timer: asyncio.TimerHandle | None = None
    _header_bytes: int | None = None  # None unless headers are arriving

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._close_after(self.header_seconds)

    def connection_lost(self, exc: Exception | None) -> None:
        self._close_after(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self._header_bytes is not None:
            self._header_bytes += len(data)
            if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The headers are larger than {MAX_HEADER_BYTES:,} bytes.")
        # Any byte cancels uvicorn's keep-alive timer, even one that starts no request.
        if self._timer is None and self.cycle is not None and self.cycle.response_complete:
            self._close_after(self.header_seconds)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._close_after(self.body_seconds)
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._close_after(None)
        super().on_message_complete()

    def _close_after(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(seconds, self.transport.close) if seconds else None
