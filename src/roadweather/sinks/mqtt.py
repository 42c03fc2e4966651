"""MQTT: each camera's state, retained; each event; and discovery for Home Assistant."""

import asyncio
import socket
from contextlib import suppress
from itertools import count, islice

from filelock import BaseFileLock, Timeout
from paho.mqtt.client import MQTTMessage

from roadweather.schema.heads import Head
from roadweather.sinks.mqtt_link import Link, LinkError
from roadweather.sinks.mqtt_topics import Broker, Topics
from roadweather.sinks.network import cause_of
from roadweather.sinks.notices import Notices, Problem
from roadweather.sinks.state_folder import StateFolder
from roadweather.sinks.target import Failure, Message, Target

_BATCH, _FIRST_WAIT, _LONGEST_WAIT, _GOODBYE = 200, 0.5, 10.0, 2.0

type Place = tuple[str, str]


class Mqtt(Target):
    """Events wait in an outbox as a webhook's do. Of states, only the latest is kept.

    Once it is built, it is used only in the courier's thread.
    """

    def __init__(self, broker: Broker, folder: StateFolder | None, notices: Notices) -> None:
        self._seat: BaseFileLock | None = None
        self._broker, self._topics = broker, Topics(broker, broker.node or self._own_node(folder))
        super().__init__(f"mqtt://{broker.host}:{broker.port}/{self._topics.events}", "mqtt")
        self.problem = Problem(self.name, notices)
        self._sensors: dict[str, tuple[str, str, Head]] = {}
        """By the topic of their discovery."""
        self._states: dict[str, str | None] = {}
        """By topic. None until this run knows the state."""
        self._due: dict[str, None] = {}
        self._sending: list[str] = []
        self._leftovers: set[str] | None = set()
        """What the broker had before the cameras were known."""
        self._link: Link | None = None
        self._has_work, self._is_connected = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None

    @property
    def backlog(self) -> int:
        return len(self._due) + len(self._sending)

    def start(self) -> None:
        self._task = asyncio.create_task(self._stay_connected())

    def set_heads(self, heads: dict[Place, Head]) -> None:
        topics, old_states, old_sensors = self._topics, self._states, self._sensors
        wanted = (topics.state(*place) for place in heads)
        self._states = {topic: old_states.get(topic) for topic in wanted}
        self._sensors = {
            topic: (*place, head)
            for place, head in heads.items()
            if (topic := topics.config(*place))
        }
        self._mark(*(t for t, sensor in self._sensors.items() if old_sensors.get(t) != sensor))
        gone = (*old_sensors, *old_states, *(self._leftovers or ()))
        self._mark(*(t for t in gone if t not in self._sensors and t not in self._states))
        self._leftovers = None

    def set_states(self, states: list[tuple[Place, str]]) -> None:
        for place, body in states:
            if (topic := self._topics.state(*place)) in self._states:
                self._states[topic] = body
                self._mark(topic)

    async def send(self, message: Message) -> Failure | None:
        # The connection has its own retries, and reports its own problem.
        while True:
            await self._is_connected.wait()
            if link := self._link:
                try:
                    await link.publish([(self._topics.events, message.body)], retain=False)
                    return None
                except LinkError:
                    if link is self._link:
                        self._is_connected.clear()
                        self._has_work.set()

    async def close(self) -> None:
        pass

    async def say_goodbye(self) -> None:
        link, self._link = self._link, None
        self._is_connected.clear()
        if link:
            with suppress(LinkError, TimeoutError):
                async with asyncio.timeout(_GOODBYE):
                    self._states[self._topics.status] = "offline"
                    await link.publish([(self._topics.status, "offline")], retain=True)
                link.close(is_goodbye=True)
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        if self._seat:
            self._seat.release()

    def _own_node(self, folder: StateFolder | None) -> str:
        """It is the same after a restart, but differs between state folders and programs."""
        host = socket.gethostname()
        if not folder or not folder.has_salt:
            return host
        node = f"{host}-{folder.salt.key('node')[:4]}"
        for number in count(1):
            try:
                self._seat = folder.lock(f"node-{number}")
                self._seat.acquire(blocking=False)
            except Timeout:
                continue
            except OSError:
                self._seat = None
            break
        return node if number == 1 else f"{node}-{number}"

    def _mark(self, *topics: str) -> None:
        self._due |= dict.fromkeys(topics)
        self._has_work.set()

    def _payload(self, topic: str) -> str | None:
        """An empty one removes the topic."""
        if topic == self._topics.status:
            return self._states.get(topic, "online")
        if sensor := self._sensors.get(topic):
            return self._topics.description(*sensor)
        return self._states.get(topic, "")

    def _hear(self, message: MQTTMessage) -> None:
        topic = message.topic
        if topic == self._topics.status:
            # The will of an earlier connection can come late.
            if message.payload == b"offline" and not message.retain and self._link:
                self._mark(topic)
        elif topic in self._states or topic in self._sensors:
            if not message.payload:  # a second program with this node's name has removed it
                self._mark(topic)
        elif message.retain:
            if self._leftovers is None:
                self._mark(topic)
            else:
                self._leftovers.add(topic)

    async def _stay_connected(self) -> None:
        wait = 0.0
        while True:
            link = None
            try:
                link = Link(self._broker, self._topics.status, self._hear)
                await link.connect(self._topics.retained)
                # A broker that was restarted may have lost everything.
                known = (topic for topic, state in self._states.items() if state)
                self._due = dict.fromkeys((self._topics.status, *self._sensors, *known, *self._due))
                self._link = link
                self._is_connected.set()
                while True:
                    await self._publish_some(link)
                    self.problem.clear()
                    wait = 0
            except Exception as error:
                reason = str(error) if isinstance(error, LinkError) else cause_of(error)
                self.problem.set(f"{reason}; trying again")
            finally:
                self._link = None
                self._is_connected.clear()
                self._mark(*self._sending)
                self._sending = []
                if link:
                    link.close()
            await asyncio.sleep(wait := min(2 * wait or _FIRST_WAIT, _LONGEST_WAIT))

    async def _publish_some(self, link: Link) -> None:
        if not self._due:
            self._has_work.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._has_work.wait(), 1)
        self._sending = list(islice(self._due, _BATCH))
        for topic in self._sending:
            del self._due[topic]
        messages = ((topic, self._payload(topic)) for topic in self._sending)
        await link.publish([(topic, text) for topic, text in messages if text is not None], True)
        self._sending = []
