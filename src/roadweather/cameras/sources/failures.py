"""Why a camera gave no picture, in plain words.

Libraries quote the URL in their messages, and with it the password, so their text is never used.
"""

import os
import socket
import ssl
from http import HTTPStatus

import aiohttp
import av

from roadweather.schema.errors import InputError

TIMEOUT = 10.0
"""Seconds for a whole request, with its logins and redirects, or for a stream's next packet."""
_CERTIFICATE_FAULTS = {
    9: "is not valid yet",
    10: "has expired",
    18: "is self-signed; name it as the camera's ca_file",
    62: "is for another host name",
    64: "is for another address",
}
_UNKNOWN_ISSUER = (
    "is from an unknown authority; name that one's certificate as the camera's ca_file"
)
_PLAIN = (
    (ssl.SSLError, "the TLS handshake failed"),
    (socket.gaierror, "its host name is unknown"),
    (aiohttp.ServerDisconnectedError, "it hung up without an answer"),
    (aiohttp.ClientPayloadError, "its answer broke off"),
    (aiohttp.ClientHttpProxyError, "the proxy refuses to reach it"),
    (aiohttp.ClientResponseError, "its answer is not HTTP"),
    (aiohttp.InvalidURL, "its address is not valid"),
    (av.HTTPNotFoundError, "it has no stream at this path (status 404)"),
    (av.ProtocolNotFoundError, "its address has an unknown scheme"),
    (av.InvalidDataError, "what it sends is not a readable video"),
    (EOFError, "the stream ended"),
)


class Failure(Exception):
    """One try that gave no picture.

    The camera has been failing for `lasted` seconds, and must be left alone for `rest` seconds.
    `grace` replaces the usual time for which failures are borne.
    """

    def __init__(self, reason: str, lasted: float = 0, rest: float = 0, grace: float = 0) -> None:
        super().__init__(reason)
        self.reason, self.lasted, self.rest, self.grace = reason, lasted, rest, grace


class LoginFailure(Failure):
    """Trying again soon could lock the account."""


def refused_login(has_login: bool) -> LoginFailure:
    return LoginFailure(
        "it refuses the user or the password" if has_login else "it asks for a user and a password"
    )


def status_failure(status: int, rest: float = 0) -> Failure:
    phrase = f" ({HTTPStatus(status).phrase})" if status in HTTPStatus else ""
    return Failure(f"HTTP status {status}{phrase}", rest=rest)


def as_failure(error: BaseException) -> Failure:
    if isinstance(error, Failure):
        return error
    if isinstance(error, TimeoutError | av.ExitError):
        return Failure(f"no answer within {TIMEOUT:g} s", lasted=TIMEOUT)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return as_failure(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorError):
        return as_failure(error.os_error)
    return Failure(_reason(error))


def _reason(error: BaseException) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate {_CERTIFICATE_FAULTS.get(error.verify_code, _UNKNOWN_ISSUER)}"
    if plain := next((words for kind, words in _PLAIN if isinstance(error, kind)), None):
        return plain
    if isinstance(error, av.FFmpegError) and error.strerror:
        words = error.strerror
    elif isinstance(error, OSError):
        words = os.strerror(error.errno) if error.errno else "the connection failed"
    else:
        return f"unexpected {type(error).__name__}"
    return words[0].lower() + words[1:]
