"""Passing the cameras' events on: to the history, standard output, webhooks, rules and MQTT.

The cameras only put events into an inbox. One thread, the clerk, stores them and hands them to the
printer and the courier, which have a thread each and may hang without harm to anyone else.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roadweather.schema.errors import explain
from roadweather.schema.event import Event
from roadweather.schema.secrets import masked
from roadweather.schema.status import FleetStatus, SinkStatus
from roadweather.sinks.addresses import webhook_option
from roadweather.sinks.courier import Courier
from roadweather.sinks.dispatch import Dispatch
from roadweather.sinks.ending import Ending
from roadweather.sinks.frames import FrameArchive
from roadweather.sinks.history import History
from roadweather.sinks.inbox import Inbox
from roadweather.sinks.ledger import Ledger
from roadweather.sinks.limits import Limits
from roadweather.sinks.mqtt_topics import read_broker
from roadweather.sinks.notes import CameraMemory
from roadweather.sinks.notices import Notices, Problem
from roadweather.sinks.printer import Printer
from roadweather.sinks.rulebook import Rulebook
from roadweather.sinks.rules import Rule
from roadweather.sinks.state_folder import StateFolder, default_state
from roadweather.sinks.target import Message

if TYPE_CHECKING:
    from roadweather.sinks.mqtt import Mqtt

_TICK = 0.25
_CLERK_PATIENCE = 20.0

type Subscriber = Callable[[dict[str, Any]], None]


class Sinks:
    """`state=None` is the default folder, which never hears of video files and replays."""

    def __init__(
        self,
        *,
        state: Path | None = None,
        is_live: bool = True,
        webhook: str | None = None,
        mqtt: str | None = None,
        save_frames: Path | None = None,
        max_megabytes: float = 500,
        history_days: float = 90,
        history_megabytes: float = 2000,
    ) -> None:
        self._is_live, self._takes_replays = is_live, state is not None
        self._notices = notices = Notices()
        limits = Limits(history_days, history_megabytes)
        listeners = [webhook_option(webhook)] if webhook else []
        broker = read_broker(mqtt) if mqtt else None
        self._frames = FrameArchive(save_frames, max_megabytes, notices) if save_frames else None
        folder = StateFolder(state or default_state()) if state or is_live else None
        self._live = replays = Ledger(folder, limits, notices)
        self._live.open(is_required=state is not None)
        if folder and not state:
            replays = Ledger(None, limits, notices)
            replays.open(is_required=True)
        self._mqtt: Mqtt | None = None
        if broker:
            from roadweather.sinks import mqtt as module

            listeners.append(publisher := module.Mqtt(broker, folder, notices))
            self._mqtt = publisher
        self._inbox, self._printer, self._fault = (
            Inbox(),
            Printer(notices),
            Problem("sinks", notices),
        )
        self._dispatch = Dispatch(self._live, replays, listeners, self._get_courier, notices)
        self._dispatch.configure([], [])
        self.memory = CameraMemory(self._live.memory)
        databases = [ledger.database for ledger in self._dispatch.ledgers]
        self.history = History(databases, self._inbox.catch_up)
        self._rulebook, self._misfit = Rulebook(), Problem("rules", notices)
        self._applied = self._rulebook.current
        self._subscribers: dict[object, Subscriber] = {}
        self._courier: Courier | None = None
        self._has_seen_events = self._is_closing = self._is_stopped = False
        self._is_drained = threading.Event()
        self._result: bool | None = None
        self._clerk = threading.Thread(target=self._work, name="clerk", daemon=True)
        notices.start()
        self._printer.start()
        if self._mqtt:
            self._get_courier().call(self._mqtt.start)
        self._clerk.start()

    @property
    def is_output_closed(self) -> bool:
        """Whether the reader of standard output has gone, as after `| head`."""
        return self._printer.is_closed

    def emit(self, event: Event) -> None:
        """From any thread. It never waits."""
        self._inbox.put(event)

    def set_cameras(self, status: FleetStatus) -> None:
        self.memory.passing = frozenset(
            name
            for name, camera in status.cameras.items()
            if not camera.is_live and not self._takes_replays
        )
        has_live = any(camera.is_live for camera in status.cameras.values())
        if has_live and not self._live.database.folder:
            self._notices.say("Warning: a restart is needed to store the live cameras' events.")
        self._rulebook.set_cameras(FleetStatus(dict(status.cameras), list(status.problems)))
        self._inbox.wake()

    def set_rules(self, raw: list[dict[str, Any]]) -> None:
        """They are checked against the cameras last set. After an InputError the old ones stay."""
        self._rulebook.set_rules(raw)
        self._inbox.wake()

    def subscribe(self, callback: Subscriber) -> Callable[[], None]:
        """It gets each record in the clerk's thread, and must not wait."""
        self._subscribers[key := object()] = callback

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def statuses(self) -> list[SinkStatus]:
        history = self._live.status()
        lost = "events were lost, since the disk is too slow" if self._inbox.dropped else None
        found = [
            self._printer.status(),
            SinkStatus(
                history.name,
                max(history.backlog, self._inbox.backlog),
                history.problem or self._fault.text or lost,
            ),
            *(box.status() for box in self._dispatch.outboxes if not box.is_retired),
        ]
        if self._mqtt:
            found.append(SinkStatus("mqtt", self._mqtt.backlog, self._mqtt.problem.text))
        if misfit := self._rulebook.problem:
            found.append(SinkStatus("rules", 0, misfit))
        if self._frames:
            found.append(SinkStatus("frames", 0, self._frames.problem.text))
        merged: dict[str, SinkStatus] = {}
        for status in found:
            other = merged.get(status.name, SinkStatus(status.name, 0))
            merged[status.name] = SinkStatus(
                status.name, other.backlog + status.backlog, other.problem or status.problem
            )
        return list(merged.values())

    def close(self) -> bool:
        """False if lines were not printed, or live alarms were neither sent nor stored."""
        if self._result is None:
            self._drain()
            ending = Ending(self._dispatch.outboxes, self._printer, self._mqtt, self._is_live)
            ending.wait()
            if self._courier:
                self._courier.close(self._mqtt.say_goodbye if self._mqtt else None)
            self._is_stopped = True
            self._inbox.wake()
            self._clerk.join(_CLERK_PATIENCE if self._is_drained.is_set() else 0)
            self._printer.close()
            is_behind = self._inbox.dropped or self._inbox.backlog
            self._result = ending.report(self._notices) and not is_behind
            self._notices.close()
        return self._result

    def _get_courier(self) -> Courier:
        self._courier = self._courier or Courier(self._inbox.wake)
        return self._courier

    def _work(self) -> None:
        is_last = False
        while not is_last:
            self._inbox.wait(_TICK)
            is_closing, is_last = self._is_closing, self._is_stopped
            with self._surviving():
                self._turn(is_closing, is_last)
            self._inbox.done()
            if is_closing:
                self._is_drained.set()
            with self._surviving():
                for ledger in self._dispatch.ledgers:
                    ledger.prune()
        for ledger in self._dispatch.ledgers:
            ledger.close()

    def _turn(self, is_closing: bool, is_last: bool) -> None:
        dispatch = self._dispatch
        dispatch.note_ends(is_closing)
        events = self._inbox.take()
        # Cameras are set before their events, so these are read after them.
        if (wanted := self._rulebook.current) is not self._applied:
            self._configure(*wanted, is_new_fleet=wanted[1] is not self._applied[1])
            self._applied = wanted
            if is_closing:
                dispatch.note_ends(is_closing)
        if misfit := self._rulebook.problem:
            self._misfit.set(misfit)
        else:
            self._misfit.clear()
        if events and not self._has_seen_events:
            self._has_seen_events = True
            self._live.report_strays()
        passed = []
        for event in events:
            with self._surviving():
                if self._frames and (file := self._frames.save(event)):
                    event = replace(event, record=event.record | {"frame": str(file)})
                passed.append((event.record, message := Message.of(event.record)))
                dispatch.see(event, message)
        with self._surviving():
            dispatch.store(is_last)
        if passed:
            self._publish(passed)
        if not is_last:
            dispatch.send()

    def _configure(self, rules: list[Rule], fleet: FleetStatus | None, is_new_fleet: bool) -> None:
        cameras = list(fleet.cameras.values()) if fleet else []
        self._dispatch.configure(rules, cameras)
        if self._mqtt and is_new_fleet:
            heads = {
                (camera.name, name): status.head
                for camera in cameras
                for name, status in list(camera.heads.items())
            }
            self._get_courier().call(self._mqtt.set_heads, heads)

    def _publish(self, passed: list[tuple[dict[str, Any], Message]]) -> None:
        self._printer.print([message.body for _, message in passed])
        if self._mqtt:
            states = [((record["camera"], record["model"]), each.body) for record, each in passed]
            self._get_courier().call(self._mqtt.set_states, states)
        for callback in list(self._subscribers.values()):
            with suppress(Exception):  # its page may have just gone
                for record, _ in passed:
                    callback(record)

    @contextmanager
    def _surviving(self) -> Iterator[None]:
        """One odd event must not end all alarms."""
        try:
            yield
        except Exception as error:
            self._fault.set(f"{type(error).__name__}: {masked(explain(error))}")

    def _drain(self) -> None:
        """Wait until every event so far counts in some sink's backlog."""
        self._is_closing = True
        self._inbox.wake()
        self._is_drained.wait(_CLERK_PATIENCE)
        if self._courier:
            self._courier.hurry()
            self._courier.call((has_arrived := threading.Event()).set)
            has_arrived.wait(1)
