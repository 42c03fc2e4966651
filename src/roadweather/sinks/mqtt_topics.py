"""The address of a broker, and the names and payloads that are published there."""

import hashlib
import json
import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from roadweather.schema.errors import InputError
from roadweather.schema.event import NO_SIGNAL, UNCERTAIN
from roadweather.schema.heads import Head
from roadweather.schema.secrets import host_and_port, split_credentials
from roadweather.schema.text import printable
from roadweather.sinks.network import tls_context

_OPTIONS = ("node", "discovery", "ca_file")
_PREFIX = re.compile(r"[\w.-]{1,64}(/[\w.-]{1,64}){0,5}")
_LONGEST_LEVEL = 200


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None
    prefix: str
    node: str | None
    discovery: str | None


def read_broker(url: str) -> Broker:
    address, user, password = split_credentials(url.strip())
    parts = re.fullmatch(r"(mqtts?)://[^/?#]+([^?#]*)(?:\?([^#]*))?", address, re.I)
    if not parts or not (host := host_and_port(address)) or host[1] == 0:
        raise InputError("--mqtt needs a URL such as mqtt://USER:PASSWORD@HOST:1883, or mqtts://")
    options = dict(parse_qsl(parts[3] or "", keep_blank_values=True))
    if options.keys() - _OPTIONS or not all(options.values()):
        raise InputError(f"--mqtt: after the ? come only {', '.join(_OPTIONS)}, each with a value")
    prefix = unquote(parts[2]).strip("/") or "roadweather"
    discovery = options.get("discovery", "homeassistant")
    if not _PREFIX.fullmatch(prefix) or not _PREFIX.fullmatch(discovery):
        raise InputError("--mqtt: a prefix of topics takes only letters, digits and . _ - /")
    is_secure, ca_file = parts[1].lower() == "mqtts", options.get("ca_file")
    if ca_file and not is_secure:
        raise InputError("--mqtt: ca_file needs mqtts://")
    try:
        tls = ssl.create_default_context(cafile=ca_file) if ca_file else None
    except OSError, ValueError:
        raise InputError("--mqtt: ca_file is not a readable file of certificates") from None
    return Broker(
        host=host[0].strip("[]"),
        port=host[1] or (8883 if is_secure else 1883),
        user=user,
        password=password,
        tls=tls or (tls_context() if is_secure else None),
        prefix=prefix,
        node=options.get("node"),
        discovery=None if discovery in ("off", "false", "no") else discovery,
    )


class Topics:
    """Each program has a node of its own, so none touches another's topics."""

    def __init__(self, broker: Broker, node: str) -> None:
        self._root, self._discovery = f"{broker.prefix}/{level(node)}", broker.discovery
        self._id = _identifier(f"roadweather_{node}", self._root)
        self.status, self.events = f"{self._root}/status", f"{self._root}/events"
        self.retained = [self.status, f"{self._root}/cameras/+/+"]
        """The filters that find all that this node has left at the broker."""
        if self._discovery:
            self.retained.append(f"{self._discovery}/sensor/{self._id}/+/config")

    def state(self, camera: str, head: str) -> str:
        return f"{self._root}/cameras/{level(camera)}/{level(head)}"

    def config(self, camera: str, head: str) -> str | None:
        if not self._discovery:
            return None
        return f"{self._discovery}/sensor/{self._id}/{self._sensor(camera, head)}/config"

    def description(self, camera: str, name: str, head: Head) -> str:
        """For Home Assistant: a device for the camera, with a sensor for the head."""
        states = head.labels
        sensor: dict[str, Any] = {
            "name": printable(name),
            "unique_id": f"{self._id}_{self._sensor(camera, name)}",
            "state_topic": self.state(camera, name),
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": self.state(camera, name),
            "availability_topic": self.status,
            "device_class": "enum",
            "options": [*states, UNCERTAIN, NO_SIGNAL],
            "device": {
                "identifiers": [f"{self._id}_{_identifier(camera, camera)}"],
                "name": printable(camera),
                "manufacturer": "roadweather",
            },
            "origin": {"name": "roadweather"},
        }
        return json.dumps(sensor)

    def _sensor(self, camera: str, head: str) -> str:
        return _identifier(f"{camera[:40]}_{head}", json.dumps([camera, head]))


def level(name: str) -> str:
    """One level of a topic. It is percent-encoded, so different names stay different."""
    text = quote(name, safe="", errors="surrogatepass")
    # No other name gives a level with =, which is always encoded.
    return text if 0 < len(text) <= _LONGEST_LEVEL else f"{text[:100]}={_digest(name)}"


def _identifier(words: str, identity: str) -> str:
    return f"{re.sub(r'[^a-zA-Z0-9-]+', '_', words)[:60].strip('_')}_{_digest(identity)}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
