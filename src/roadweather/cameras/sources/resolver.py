"""Host names, looked up so that a name which hangs holds up no camera that works."""

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from aiohttp.abc import AbstractResolver, ResolveResult

_FRESH_FOR = 60.0
_MAX_NAMES = 50_000


@dataclass(slots=True)
class _Name:
    addresses: list[ResolveResult] = field(default_factory=list)
    has_failed: bool = False
    asked: float = 0.0
    lookup: asyncio.Task[None] | None = None


class Resolver(AbstractResolver):
    """A known name answers at once and is renewed meanwhile. Failing ones have threads apart."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], _Name] = {}
        self._usual = ThreadPoolExecutor(8, thread_name_prefix="names")
        self._failing = ThreadPoolExecutor(2, thread_name_prefix="failing-names")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        if len(self._names) > _MAX_NAMES:  # redirects can make up names without end
            self._names.clear()
        name = self._names.setdefault((host, port), _Name())
        if not name.lookup and (not name.addresses or time.monotonic() > name.asked + _FRESH_FOR):
            name.lookup = asyncio.create_task(self._look_up(name, host, port, family))
        if name.lookup and not name.addresses:
            await asyncio.shield(name.lookup)
        if not name.addresses:
            raise socket.gaierror(socket.EAI_NONAME, "unknown host")
        return name.addresses

    async def close(self) -> None:
        for pool in (self._usual, self._failing):
            pool.shutdown(wait=False, cancel_futures=True)

    async def _look_up(self, name: _Name, host: str, port: int, family: int) -> None:
        pool = self._failing if name.has_failed else self._usual
        try:
            found = await asyncio.get_running_loop().run_in_executor(
                pool, socket.getaddrinfo, host, port, family, socket.SOCK_STREAM
            )
            name.has_failed, name.addresses = (
                False,
                [
                    ResolveResult(
                        hostname=host,
                        host=str(address[0]),
                        port=port,
                        family=kind,
                        proto=protocol,
                        flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
                    )
                    for kind, _, protocol, _, address in found
                ],
            )
        except (OSError, ValueError) as error:
            name.has_failed = True
            # While the name server is down, the last address is the best guess.
            if getattr(error, "errno", None) != socket.EAI_AGAIN:
                name.addresses = []
        finally:
            name.asked, name.lookup = time.monotonic(), None
