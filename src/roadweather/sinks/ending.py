"""What is waited for, and what is reported, when the program ends."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from roadweather.sinks.notices import Notices
from roadweather.sinks.outbox import Outbox
from roadweather.sinks.printer import Printer

if TYPE_CHECKING:
    from roadweather.sinks.mqtt import Mqtt

_LIVE_PATIENCE, _REPLAY_PATIENCE = 3.0, 12.0


@dataclass(frozen=True)
class Ending:
    outboxes: list[Outbox]
    printer: Printer
    mqtt: Mqtt | None
    is_live: bool

    def wait(self) -> None:
        """A service ends soon. A replay waits for as long as its sinks make progress."""
        patience = _LIVE_PATIENCE if self.is_live else _REPLAY_PATIENCE
        end, least = time.monotonic() + patience, self._unfinished()
        while (left := self._unfinished()) and time.monotonic() < end:
            if left < least and not self.is_live:
                end, least = time.monotonic() + patience, left
            time.sleep(0.01)

    def report(self, notices: Notices) -> bool:
        """Whether every line was printed, and every alarm for the disk was stored or sent."""
        is_whole = not self.printer.lost
        if self.printer.lost and not self.printer.is_closed:
            notices.say(f"Warning: events that were not printed: {self.printer.lost}")
        for outbox in self.outboxes:
            name = outbox.target.name
            if lost := outbox.at_risk + outbox.dropped:
                notices.say(f"Warning: {name}: messages that it missed: {lost}")
                is_whole = is_whole and not outbox.is_lasting
            elif outbox.backlog:
                notices.say(f"{name}: unsent messages, kept for the next start: {outbox.backlog}")
        return is_whole

    def _unfinished(self) -> int:
        mqtt = self.mqtt
        is_mqtt_down = bool(mqtt and mqtt.problem.text)

        def is_worth_waiting(outbox: Outbox) -> bool:
            is_down = is_mqtt_down if outbox.target is mqtt else outbox.problem.text
            is_kept = self.is_live and not outbox.at_risk
            return not outbox.is_retired and not (is_down and is_kept)

        waiting = sum(outbox.backlog for outbox in self.outboxes if is_worth_waiting(outbox))
        states = mqtt.backlog if mqtt and not is_mqtt_down else 0
        return waiting + states + self.printer.backlog
