"""Limits on what goes on at one time, which cameras that hang cannot use up."""

import asyncio
from collections import deque
from statistics import median
from typing import Self
from weakref import WeakSet

_PER_HOST, _CAMERAS_PER_EXTRA = 8, 100
_LEAST_PATIENCE, _FIRST_PATIENCE = 0.25, 2.0


class Gate:
    """Lets `limit` holders in, in the order of their coming."""

    def __init__(self, limit: int) -> None:
        self.limit, self.inside = limit, 0
        self.waiting: deque[tuple[Place, asyncio.Future[None]]] = deque()

    def admit(self) -> None:
        while self.waiting and self.inside < self.limit:
            place, turn = self.waiting.popleft()
            if not turn.done():
                place.keep()
                turn.set_result(None)


class Place:
    """One holder's place behind a gate, which it leaves at the end of a `with` block."""

    def __init__(self, gate: Gate) -> None:
        self._gate, self._is_held = gate, False
        self._timer: asyncio.TimerHandle | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.leave()

    async def take(self) -> None:
        turn = asyncio.get_running_loop().create_future()
        self._gate.waiting.append((self, turn))
        self._gate.admit()
        await turn

    def leave_after(self, seconds: float) -> None:
        self._timer = asyncio.get_running_loop().call_later(seconds, self.leave)

    def keep(self) -> None:
        """Stay, or come back in at once, even past the limit."""
        if self._timer:
            self._timer.cancel()
        self._gate.inside += not self._is_held
        self._is_held = True

    def leave(self) -> None:
        self.keep()
        self._is_held = False
        self._gate.inside -= 1
        self._gate.admit()


class Host:
    """The requests to one server.

    A request that takes far longer than the server's usual gives its place to the next one.
    Cameras that keep hanging queue behind a gate of their own.
    """

    def __init__(self) -> None:
        self.feeds: WeakSet[object] = WeakSet()
        self._prompt, self._hanging = Gate(_PER_HOST), Gate(_PER_HOST)
        self.answer_times: deque[float] = deque(maxlen=15)

    def gate(self, is_hanging: bool) -> Gate:
        gate = self._hanging if is_hanging else self._prompt
        gate.limit = _PER_HOST + len(self.feeds) // _CAMERAS_PER_EXTRA
        return gate

    @property
    def patience(self) -> float:
        if not self.answer_times:
            return _FIRST_PATIENCE
        return max(_LEAST_PATIENCE, 4 * median(self.answer_times))
