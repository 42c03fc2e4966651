"""Addresses hold passwords: before the host, in the path or in the query. Show only safe parts."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from urllib.parse import unquote

HIDDEN = "***"
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*://", re.I)
# In other schemes, such as those of chat services, even the host may be a token.
_WITH_HOSTS = re.compile(r"(https?|rtsps?|rtmp\w*|mqtts?|wss?|ftps?|srt|rtp|udp|tcp)://", re.I)
_HOST = re.compile(r"(\[[0-9a-f:.]+(?:%\w+)?\]|\w[\w.-]*)(?::(\d{0,5}))?(?=[/?#]|\Z)", re.I)
_NUMERIC_HOST = re.compile(r"\[.*\]|\d+(\.\d+){3}|localhost", re.I)
_SUFFIX = r"\.(?i:jpe?g|png|webp|gif|bmp|mjpe?g|mp4|m3u8|mpd|flv|ts|sdp|amp|cgi|php|as[hp]x|stream)"
_QUERY = re.compile(r"\?[\w.-]+=|://")

# Any word can be a password. So a folder is shown only if it is one that cameras commonly have.
_COMMON = (
    "api|av|axis|bin|cam|camera|cctv|cgi|ch|channel|current|h|hls|image|img|isapi|jpe?g|latest|"
    "live|main|media|mjpe?g|onvif|picture|preview|profile|realmonitor|snap|snapshot|still|stream|"
    "streaming|sub|track|unicast|v|video|webcam"
)
_COMMON_PART = re.compile(rf"((?:{_COMMON})s?[-_]?){{0,3}}\d{{0,3}}", re.I)
_WORD = r"(?:[A-Z]?[a-z]{1,12}\d{0,3}|[A-Z]{1,3}\d{0,3}|\d{1,3})"
_PLAIN_NAME = re.compile(rf"{_WORD}(?:[-_]{_WORD}){{0,3}}")
_FILE_NAME = re.compile(rf"(?:{_PLAIN_NAME.pattern}|[A-Za-z]{{0,6}}[-_]?\d{{1,6}}){_SUFFIX}")
_SECRET_VALUE = re.compile(r"(pass|pwd?|token|secret|key|auth|sig)\w{0,20}=", re.I)
_WITHOUT_SCHEME = re.compile(
    r"[a-z]{3,}[:;]/|[a-z]{3,}//|//|[^\s/:]+:.*(@|%40)|[^\s/]+@[\w.-]+[:/]|[^?]*\?.*="
    r"|(\d+(\.\d+){3}|localhost|[\w-]+(\.[\w-]+)*(\.[a-z]{2,}|:\d+))(:\d+)?/",
    re.I,
)
_IN_TEXT = re.compile(
    r"(?<![a-z])[a-z][a-z0-9+.-]{1,30}://?[^\s/:@]+:(?!\d+[/\s])[^@\n]{0,200}@\S*"  # with spaces
    r"|(?<![a-z])[a-z][a-z0-9+.-]{1,30}:/\S+"
    r"|(?<![^\s'\"(])[^\s'\"(]\S*",
    re.I,
)


def is_url(text: str) -> bool:
    return bool(_SCHEME.match(text))


def looks_like_address(text: str) -> bool:
    """Also with its scheme mistyped or left out."""
    return is_url(text) or bool(_WITHOUT_SCHEME.match(text) or _SECRET_VALUE.search(text))


def split_credentials(url: str) -> tuple[str, str | None, str | None]:
    """The URL without its login, the user and the password. These may be as typed, or encoded."""
    scheme, separator, rest = url.partition("://")
    if not (start := _host_start(rest)):
        return url, None, None
    user, colon, password = rest[: start - 1].partition(":")
    return scheme + separator + rest[start:], _decoded(user), _decoded(password) if colon else None


def host_and_port(url: str) -> tuple[str, int | None] | None:
    """None if what should be the host is not one, as when the `@` after a password is missing."""
    host = _HOST.match(split_credentials(url)[0].partition("://")[2])
    if not host or int(host[2] or 0) > 65535:
        return None
    return host[1], int(host[2]) if host[2] else None


def is_evident_host(host: str) -> bool:
    """A single word may as well be a user's name, or part of a password."""
    is_domain = re.search(r"\.[a-z]{2,}\.?\Z", host, re.I) and not re.search(_SUFFIX + r"\Z", host)
    return bool(is_domain or _NUMERIC_HOST.fullmatch(host))


def public_name(source: str) -> str:
    """A file's path, or a URL's scheme, host, port and those parts of its path that are plain."""
    source = source.strip()
    if not is_url(source):
        return _without_scheme(source)
    address, user, _ = split_credentials(source)
    scheme, _, rest = address.partition("://")
    host = _HOST.match(rest)
    if not host or not _WITH_HOSTS.match(source):
        return f"{scheme}://{HIDDEN}"
    if not _NUMERIC_HOST.fullmatch(host[1]):
        # What is read as the host and its port could be part of a password.
        is_open = re.search("@|%40", rest) and (user is not None or host[2] is not None)
        if is_open or int(host[2] or 0) > 65535:
            return f"{scheme}://{HIDDEN}"
    return f"{scheme}://{host[0]}{_public_path(rest[host.end() :])}"


def masked(text: str) -> str:
    """Any message, with each address in it cut down to its safe parts."""

    def mask(match: re.Match[str]) -> str:
        word = match[0].rstrip("'\"),.:;>]")
        if inner := re.search(r"[a-z][a-z0-9+.-]{1,30}:/", word, re.I):
            before, address = word[: inner.start()], word[inner.start() :]
            if not re.search(r"[?@:]", before) and not _SECRET_VALUE.search(before):
                return before + public_name(address) + match[0][len(word) :]
        elif not re.search(r"[:?=]|\d\.\d", word):  # far more often a path than a host
            return match[0]
        return public_name(word) + match[0][len(word) :]

    return _IN_TEXT.sub(mask, text) if re.search(r"[:?=/]", text) else text


def without_addresses(text: str, arguments: Iterable[str]) -> str:
    """A message without those of a command's arguments that are addresses, however it has them."""
    values = {word.partition("=")[2] if word.startswith("--") else word for word in arguments}
    for value in sorted(filter(looks_like_address, values), key=len, reverse=True):
        if (name := public_name(value)) != value:
            forms = (value, str(PurePath(value)))  # a path loses one of two slashes
            for form in (*forms, *(repr(form)[1:-1] for form in forms)):
                text = text.replace(form, name)
    return text


def _host_start(rest: str) -> int:
    """Where the host begins in a URL without its scheme. A password may hold # / ? and @."""
    if "@" not in rest:
        return 0
    starts = list(_possible_starts(rest))
    # A fragment is never sent, so one with an @ in it is the end of a password.
    starts = [at for at in starts if not re.search("#.*@", rest[at:], re.S)] or starts
    hosts = {at: host[1] for at in starts if (host := _HOST.match(rest, at))}
    numeric = (at for at, host in hosts.items() if _NUMERIC_HOST.fullmatch(host))
    evident = (at for at, host in hosts.items() if is_evident_host(host))
    no_files = (at for at, host in reversed(hosts.items()) if not re.search(_SUFFIX + r"\Z", host))
    return next((at for choice in (numeric, evident, no_files, starts) for at in choice), 0)


def _possible_starts(rest: str) -> Iterator[int]:
    is_found = False
    for at in (0, *(sign.end() for sign in re.finditer("@", rest))):
        user, _, password = rest[:at].partition(":")
        if re.search("[/?#[]", user) or (is_found and _QUERY.search(password)):
            return
        if host := _HOST.match(rest, at):
            is_found = True
            yield at
            if _NUMERIC_HOST.fullmatch(host[1]):
                return


def _decoded(text: str) -> str:
    """Text with a bare # / ? or % was typed as it is."""
    if not re.search(r"[#/?]|%(?![0-9a-fA-F]{2})", text):
        with suppress(UnicodeDecodeError):
            return unquote(text, errors="strict")
    return text


def _public_path(tail: str) -> str:
    """A path's common folders, and its last part if that is a plain name."""
    path = re.split(r"[?#;&]|(?<=/)[^/?#;&]*=", tail)[0]
    parts = path.split("/")[1:]
    shown: list[str] = []
    for at, part in enumerate(parts):
        is_last = at == len(parts) - 1
        is_safe = (
            (_COMMON_PART.fullmatch(part) and HIDDEN not in shown)
            or (is_last and _FILE_NAME.fullmatch(part))
            or (len(parts) == 1 and _PLAIN_NAME.fullmatch(part))
        )
        if is_safe and not re.search("passw|pwd|secret|token", part, re.I):
            shown.append(part)
        elif shown[-1:] != [HIDDEN]:
            shown.append(HIDDEN)
    return "".join(f"/{part}" for part in shown)


def _without_scheme(source: str) -> str:
    if not looks_like_address(source) and "://" not in source:
        return source
    folder = source.partition("/")[0]
    with suppress(ValueError):  # a null character
        if Path(source).exists() or (
            Path(folder).is_dir() and not re.search("[?@=]|:/|//", source)
        ):
            return source
    mistyped = re.match(r"([a-z]{3,}(?:[:;]/+|//)|//)(.*)", source, re.I | re.S)
    if mistyped and not _WITH_HOSTS.match(re.sub(r"\W+", "://", mistyped[1])):
        return mistyped[1] + HIDDEN
    start, rest = mistyped.groups() if mistyped else ("", source)
    return start + public_name(f"http://{rest}").removeprefix("http://")
