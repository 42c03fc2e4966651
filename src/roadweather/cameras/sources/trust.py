"""Which certificates to trust: one file of them, for Python and FFmpeg alike."""

import asyncio
import atexit
import hashlib
import os
import re
import ssl
import tempfile
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import certifi

from roadweather.cameras.sources.failures import TIMEOUT, Failure

_CERTIFICATE = re.compile(f"{ssl.PEM_HEADER}.*?{ssl.PEM_FOOTER}", re.S)


def context_for(ca_file: Path | None, checks_name: bool = True) -> ssl.SSLContext:
    """A file that is replaced takes effect at the next connection."""
    file = ca_file or _default_file()
    try:
        return _context(file, file.stat().st_mtime_ns, checks_name)
    except OSError:
        name = "ca_file" if ca_file else "SSL_CERT_FILE or SSL_CERT_DIR"
        raise Failure(f"{name} holds no readable PEM certificate") from None


def fingerprint_of(ca_file: Path) -> bytes:
    """Of the file's first certificate.

    A camera's own certificate seldom names the address that the camera has. If it shows the very
    one that the user has named, it is the right camera all the same.
    """
    first = _CERTIFICATE.search(ca_file.read_text(errors="replace"))
    return hashlib.sha256(ssl.PEM_cert_to_DER_cert(first[0]) if first else b"").digest()


async def ffmpeg_options(host: str, port: int, ca_file: Path | None) -> dict[str, str]:
    """Shakes hands first, because FFmpeg calls any fault in a certificate "Input/output error"."""
    options = {"ca_file": str(ca_file or _default_file()), "tls_verify": "1"}
    try:
        await _handshake(host, port, context_for(ca_file))
    except ssl.SSLCertVerificationError:
        if not ca_file:
            raise
        name, fingerprint = await _handshake(host, port, context_for(ca_file, checks_name=False))
        if fingerprint != fingerprint_of(ca_file):
            raise
        options["verifyhost"] = name
    return options


async def _handshake(host: str, port: int, context: ssl.SSLContext) -> tuple[str, bytes]:
    """A name in the server's certificate, and its fingerprint."""
    async with asyncio.timeout(TIMEOUT):
        _, writer = await asyncio.open_connection(host, port, ssl=context)
    peer = writer.get_extra_info("ssl_object")
    fields, whole = peer.getpeercert(), peer.getpeercert(binary_form=True)
    writer.transport.abort()
    pairs = [
        *fields.get("subjectAltName", ()),
        *(pair for part in fields["subject"] for pair in part),
    ]
    names = (value for key, value in pairs if key in ("DNS", "IP Address", "commonName"))
    return next(names, host), hashlib.sha256(whole).digest()


@lru_cache(maxsize=4096)
def _context(file: Path, _version: int, checks_name: bool) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=file)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # few cameras' certificates would pass it
    context.check_hostname = checks_name
    return context


def _default_file() -> Path:
    if file := os.environ.get("SSL_CERT_FILE"):
        return Path(file)
    if folders := os.environ.get("SSL_CERT_DIR"):
        return _joined(folders)
    return Path(ssl.get_default_verify_paths().cafile or certifi.where())


@cache
def _joined(folders: str) -> Path:
    """FFmpeg reads no folder of certificates."""
    found = set()
    for folder in folders.split(os.pathsep):
        for file in Path(folder).glob("*"):
            with suppress(OSError):
                found.update(_CERTIFICATE.findall(file.read_text(errors="replace")))
    with tempfile.NamedTemporaryFile("w", suffix=".pem", delete=False) as joined:
        joined.write("\n".join(found))
    atexit.register(Path(joined.name).unlink, missing_ok=True)
    return Path(joined.name)
