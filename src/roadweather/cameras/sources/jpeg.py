"""Where a JPEG ends, without decoding it."""

START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_SCAN = 0xDA


def scan_start(data: bytes | bytearray) -> int | None:
    """Where the pixels of the JPEG at the start of `data` begin. None if they have not come yet.

    The headers before them may hold a thumbnail, with an end marker of its own.
    """
    at = 2
    while at + 4 <= len(data):
        if data[at] != 0xFF or data[at + 1] == _SCAN:
            return at
        at += 1 if data[at + 1] == 0xFF else 2 + int.from_bytes(data[at + 2 : at + 4])
    return None


def end_of(data: bytes | bytearray, searched: int = 0) -> int | None:
    """The length of the JPEG at the start of `data`, whose first `searched` bytes had no end."""
    if (start := scan_start(data)) is None:
        return None
    found = data.find(_END, max(start, searched - 4))
    return found + len(_END) if found >= 0 else None


def is_whole(data: bytes) -> bool:
    if not data.startswith(START) or (start := scan_start(data)) is None:
        return False
    return data.rfind(_END, start) >= 0
