"""Sends replies a slice at a time, so that slow readers hold little memory however many they are."""

import asyncio
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from aiohttp import web

from expander.core.syntax import limits
from expander.core.syntax.shapes import compact_json

Parts = Sequence[bytes]
"""A stretch of a reply's body. A part that several replies share is held, and counted, once."""

_MOST_BYTES = 32 * limits.MIB  # beside the largest reply, which may be larger than that
_SLICE_BYTES = 64 * 1024
_STALL_SECONDS = 30
_SILENCE_SECONDS = 1  # these two count while a reply waits for room
_PATIENCE_SECONDS = 5

T = TypeVar("T")


def encode(value: object) -> bytes:
    return compact_json(value).encode()


class Outbox:
    def __init__(self) -> None:
        self._sending: dict[asyncio.Transport, tuple[Parts, float]] = {}
        """What each reader holds, and when it last took some."""

    async def send(self, request: web.Request, *sections: Parts) -> web.StreamResponse:
        parts = [part for section in sections for part in section]

        async def whole() -> AsyncIterator[Parts]:
            yield parts

        return await self.stream(request, whole(), sum(map(len, parts)))

    async def stream(
        self, request: web.Request, body: AsyncIterable[Parts], length: int | None = None
    ) -> web.StreamResponse:
        """`body` is asked for more only when the reader has taken the rest."""
        response = web.StreamResponse(headers={"Content-Type": "application/json; charset=utf-8"})
        response.content_length = length
        if (transport := request.transport) is None or request.method == "HEAD":
            return response
        try:
            await response.prepare(request)
            async for parts in body:
                self._hold(transport, parts)
                for piece in _slices(parts):
                    async with asyncio.timeout(_STALL_SECONDS):
                        await response.write(piece)
                    self._hold(transport, parts)
                del self._sending[transport], parts
        except (TimeoutError, ConnectionError):
            transport.abort()
        finally:
            self._sending.pop(transport, None)
        return response

    async def make_room(self) -> None:
        """Waits a little for readers that are reading, and cuts off those that are not."""
        patient_until = time.monotonic() + _PATIENCE_SECONDS
        while self._bytes_beside_the_largest() > _MOST_BYTES:
            slowest, (_, heard_at) = min(self._sending.items(), key=lambda item: item[1][1])
            if time.monotonic() < min(heard_at + _SILENCE_SECONDS, patient_until):
                await asyncio.sleep(0.05)
            else:
                del self._sending[slowest]
                slowest.abort()

    def _hold(self, transport: asyncio.Transport, parts: Parts) -> None:
        if transport.is_closing():
            raise ConnectionResetError
        self._sending[transport] = parts, time.monotonic()

    def _bytes_beside_the_largest(self) -> int:
        bodies = [parts for parts, _ in self._sending.values()]
        distinct = {id(part): len(part) for parts in bodies for part in parts}
        return sum(distinct.values()) - max((sum(map(len, parts)) for parts in bodies), default=0)


class Builder:
    """Builds one reply at a time, once the outbox has room. Its thread leaves the probes answering."""

    def __init__(self, name: str, outbox: Outbox) -> None:
        self._outbox = outbox
        self._thread = ThreadPoolExecutor(1, name)
        self._turn = asyncio.Lock()

    async def run(self, build: Callable[[], T]) -> T:
        async with self._turn:
            await self._outbox.make_room()
            return await asyncio.get_running_loop().run_in_executor(self._thread, build)


def _slices(parts: Parts) -> Iterator[bytes]:
    pending = b""
    for part in parts:
        for start in range(0, len(part), _SLICE_BYTES):
            pending += part[start : start + _SLICE_BYTES]
            if len(pending) >= _SLICE_BYTES:
                yield pending
                pending = b""
    yield pending
