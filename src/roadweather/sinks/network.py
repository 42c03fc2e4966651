"""What webhooks and MQTT share: whom they trust, and words for a failed connection."""

import os
import socket
import ssl
from functools import cache


def tls_context() -> ssl.SSLContext:
    return _context(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR"))


@cache
def _context(file: str | None, folder: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context()
    if not (file or folder):  # a small system may have no certificates of its own
        import certifi

        context.load_verify_locations(certifi.where())
    return context


def cause_of(error: BaseException) -> str:
    """The libraries' own messages quote the address."""
    while isinstance(error.__cause__, OSError):
        error = error.__cause__
    match error:
        case ssl.SSLCertVerificationError():
            return "its certificate is not trusted, has expired or is for another name"
        case ssl.SSLError():
            return "TLS failed"
        case TimeoutError():
            return "no answer in time"
        case socket.gaierror():
            return "its host is unknown"
        case OSError(errno=int(number)):
            return os.strerror(number).lower()
    return type(error).__name__
