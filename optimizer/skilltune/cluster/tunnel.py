"""Carries a session's TCP connections from a worker to the host's loopback, such as to the gateway.

The host asks for every connection and every byte by way of the scheduler, so it opens no port, and a session that it
has given up can reach nothing.
"""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from skilltune.errors import SkilltuneError
from skilltune.sandbox import Routes
from skilltune.sandbox.addresses import LOOPBACK
from skilltune.sandbox.launcher.routes import Endpoint

# A request that waits holds one of the scheduler's connections, of which it has a few hundred.
_WAIT_SECONDS = 5
_MOST_CONNECTIONS = 64  # of one session; more wait on the worker
_CHUNK = 1024**2

Answer = TypeVar("Answer")
Ask = Callable[..., Awaitable[Any]]
"""Calls a method of a `TunnelEntrance`, given its name and arguments."""


class _Connection:
    """A socket for which a failure is an end of the stream. An empty chunk stands for that end."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self) -> bytes:
        with suppress(OSError):
            return await self._reader.read(_CHUNK)
        return b""

    async def write(self, chunk: bytes) -> bool:
        """Whether more may follow."""
        with suppress(OSError):
            if chunk:
                self._writer.write(chunk)
                await self._writer.drain()
                return True
            self._writer.write_eof()
        return False

    def close(self) -> None:
        self._writer.close()


class TunnelEntrance:
    """The worker's end, for one session. It lives in the worker's event loop, and so needs no free thread.

    It also has the session's clock, since only the host knows how long the code has waited for a model.
    """

    def __init__(self) -> None:
        self.routes: Routes = {}
        self._servers: list[asyncio.Server] = []
        self._arrivals: asyncio.Queue[tuple[int, Endpoint]] = asyncio.Queue()
        self._connections: dict[int, _Connection] = {}
        self._numbers = itertools.count()
        self._began = time.monotonic()
        self._seconds = 0.0
        self._is_closed = False

    async def listen(self, addresses: list[Endpoint]) -> None:
        for address in addresses:
            server = await asyncio.start_server(partial(self._arrive, address), LOOPBACK, 0, limit=_CHUNK)
            self._servers.append(server)
            self.routes[address] = server.sockets[0].getsockname()

    async def accept(self) -> tuple[int, Endpoint] | None:
        """A new connection's number and the address that was dialled, or None if there is none yet."""
        return await _soon(self._arrivals.get())

    async def read(self, number: int) -> bytes | None:
        return await _soon(self._connections[number].read()) if number in self._connections else b""

    async def write(self, number: int, chunk: bytes) -> bool:
        return number in self._connections and await self._connections[number].write(chunk)

    async def hang_up(self, number: int) -> None:
        if connection := self._connections.pop(number, None):
            connection.close()

    async def close(self) -> None:
        """Also ends the code that is running, by way of its clock."""
        self._is_closed = True
        for server in self._servers:
            server.close()
        for number in list(self._connections):
            await self.hang_up(number)

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Starts the clock for one call of the session."""
        self._began, self._seconds = time.monotonic(), 0.0
        yield
        self.clock()  # code that lost its connections gave no result of its own

    async def advance_clock(self, waited: float) -> None:
        """Moves it to the time since the call began, less the seconds that were spent waiting for a model."""
        self._seconds = time.monotonic() - self._began - waited

    def clock(self) -> float:
        if self._is_closed:
            raise SkilltuneError("its tunnel was closed")
        return self._seconds

    def _arrive(self, address: Endpoint, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        number = next(self._numbers)
        self._connections[number] = _Connection(reader, writer)
        self._arrivals.put_nowait((number, address))


async def carry_connections(ask: Ask, routes: Routes) -> None:
    """The host's end. It runs until it is cancelled or `ask` fails, and then closes every connection."""
    room = asyncio.Semaphore(_MOST_CONNECTIONS)
    async with asyncio.TaskGroup() as group:
        while await room.acquire():
            number, address = await _until_answered(ask, "accept")
            group.create_task(_carry(ask, number, routes[address])).add_done_callback(lambda _: room.release())


async def _carry(ask: Ask, number: int, target: Endpoint) -> None:
    with suppress(OSError), closing(_Connection(*await asyncio.open_connection(*target, limit=_CHUNK))) as here:
        async with asyncio.TaskGroup() as group:
            group.create_task(_copy(partial(_until_answered, ask, "read", number), here.write))
            group.create_task(_copy(here.read, partial(ask, "write", number)))
    await ask("hang_up", number)


async def _copy(read: Callable[[], Awaitable[bytes]], write: Callable[[bytes], Awaitable[bool]]) -> None:
    while await write(await read()):
        pass


async def _soon(answer: Awaitable[Answer]) -> Answer | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_WAIT_SECONDS):
            return await answer
    return None


async def _until_answered(ask: Ask, *request: object) -> Any:
    while (answer := await ask(*request)) is None:
        pass
    return answer
