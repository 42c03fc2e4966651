"""The folder that outlasts a run: where it is, its locks, and names for secret addresses."""

import hmac
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock

from roadweather.schema.storage import replacing

DATABASE = "history.sqlite3"


def default_state() -> Path:
    from platformdirs import user_state_path

    # systemd joins several folders with colons.
    named = os.getenv("ROADWEATHER_STATE") or os.getenv("STATE_DIRECTORY", "").split(":")[0]
    return Path(named) if named else user_state_path("roadweather")


class Salt:
    """Turns an address into a key, from which a copy of the database does not tell the address."""

    def __init__(self) -> None:
        self.value = secrets.token_hex(16).encode()

    def key(self, address: str) -> str:
        return hmac.digest(self.value, address.encode(errors="backslashreplace"), "sha256")[
            :12
        ].hex()


class StateFolder:
    """Nothing is created before `prepare`."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.database = self.path / DATABASE
        self.salt = Salt()
        self.has_salt = False
        """Whether the next run will have the same one."""
        self._may_adopt = True

    @contextmanager
    def prepare(self) -> Iterator[None]:
        """Make the folder, and keep other programs from creating or replacing its files."""
        # The keys of a running program must not change.
        may_adopt, self._may_adopt = self._may_adopt, False
        file = self.path / "salt"
        if may_adopt:
            self._adopt(file)
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        (self.path / "locks").mkdir(0o700, exist_ok=True)
        with self.lock("folder").acquire(timeout=10 if may_adopt else 0.1):
            if may_adopt:
                self._adopt(file)
            if not file.exists() or not file.stat().st_size:
                with replacing(file) as partial:
                    partial.touch(0o600)
                    with partial.open("wb") as stream:
                        stream.write(self.salt.value)
                        stream.flush()
                        os.fsync(stream.fileno())
                self.has_salt = True
            yield

    def lock(self, name: str) -> BaseFileLock:
        """The system frees it when its holder is killed."""
        return FileLock(self.path / "locks" / name, mode=0o600, thread_local=False)

    def _adopt(self, file: Path) -> None:
        with suppress(FileNotFoundError):
            if stored := file.read_bytes():
                self.salt.value, self.has_salt = stored, True
