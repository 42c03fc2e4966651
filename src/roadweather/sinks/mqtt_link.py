"""One connection to a broker, on an asyncio loop.

Paho's own loop uses select(), which fails once a program has over 1,024 sockets open.
"""

import asyncio
import secrets
import socket
import ssl
from collections.abc import Callable, Iterable
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from roadweather.sinks.mqtt_topics import Broker
from roadweather.sinks.target import in_thread

_DEADLINE, _KEEPALIVE = 10.0, 20


class LinkError(Exception):
    """Its message is safe to show."""


class Link:
    def __init__(self, broker: Broker, will: str, hear: Callable[[MQTTMessage], None]) -> None:
        self._broker, self._loop = broker, asyncio.get_running_loop()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2,
            f"roadweather{secrets.token_hex(6)}",
            reconnect_on_failure=False,
        )
        client.max_inflight_messages = 0  # `publish` is given a few at a time
        client.will_set(will, "offline", qos=1, retain=True)
        if broker.user is not None:
            client.username_pw_set(broker.user, broker.password)
        if broker.tls:
            client.tls_set_context(broker.tls)
        client.on_connect = self._on_connect
        client.on_publish = lambda _, __, number, *___: self._answer(number)
        client.on_message = lambda _, __, message: hear(message)
        self._answers: dict[int, asyncio.Future[None]] = {}
        self._failure: str | None = None
        self._socket: Any = None

    async def connect(self, filters: list[str]) -> None:
        client, loop = self._client, self._loop
        async with asyncio.timeout(_DEADLINE):
            await in_thread(
                lambda: client.connect(self._broker.host, self._broker.port, _KEEPALIVE), "mqtt"
            )
            if not (connection := client.socket()):
                raise LinkError("the connection was lost")
            self._socket = connection
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.on_socket_close = lambda *_: self._drop("the connection was lost")
            client.on_socket_register_write = lambda *_: self._watch_writing()
            client.on_socket_unregister_write = lambda *_: self._stop_writing()
            loop.add_reader(self._socket, self._read)
            self._watch_writing()
            await self._answered([0])  # no message has this number
        client.subscribe([(each, 0) for each in filters])

    async def publish(self, messages: Iterable[tuple[str, str]], retain: bool) -> None:
        """Returns once the broker has them all."""
        self.check()
        numbers = [self._client.publish(*message, qos=1, retain=retain).mid for message in messages]
        try:
            async with asyncio.timeout(_DEADLINE):
                await self._answered(numbers)
        except TimeoutError:
            self._drop("no answer in time")
            self.check()

    def check(self) -> None:
        """It also keeps the connection alive, so call it every second."""
        if self._socket:
            self._client.loop_misc()
        if self._failure:
            raise LinkError(self._failure)

    def close(self, is_goodbye: bool = False) -> None:
        """Without a goodbye, the broker publishes the will."""
        if is_goodbye and self._socket:
            self._client.disconnect()
            self._client.loop_write()
        self._drop("the connection was closed")

    async def _answered(self, numbers: list[int]) -> None:
        futures = {number: self._loop.create_future() for number in numbers}
        self._answers |= futures
        for future in futures.values():
            self.check()
            await future
        self.check()

    def _answer(self, number: int) -> None:
        if (future := self._answers.pop(number, None)) and not future.done():
            future.set_result(None)

    def _on_connect(self, _client: Any, _data: Any, _flags: Any, reason: Any, *_: Any) -> None:
        if reason.is_failure:
            self._failure = f"the broker refused the connection: {reason}"
        self._answer(0)

    def _read(self) -> None:
        try:
            self._client.loop_read()
        except Exception:  # whatever answers there may not be a broker
            self._drop("the answer is not MQTT")
        # What TLS has already decrypted does not make the socket readable.
        if isinstance(self._socket, ssl.SSLSocket) and self._socket.pending():
            self._loop.call_soon(self._read)

    def _watch_writing(self) -> None:
        if self._socket:
            self._loop.add_writer(self._socket, self._client.loop_write)

    def _stop_writing(self) -> None:
        if self._socket:
            self._loop.remove_writer(self._socket)

    def _drop(self, reason: str) -> None:
        self._failure = self._failure or reason
        if connection := self._socket:
            self._stop_writing()
            self._loop.remove_reader(connection)
            self._socket = None
            connection.close()
        for number in list(self._answers):
            self._answer(number)
