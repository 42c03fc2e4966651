"""`roadweather data`: the open stand-in, built from archives of pinned commits."""

import hashlib
import logging
import shutil
import zipfile
from pathlib import Path
from typing import Any

import pooch
import requests
from filelock import FileLock
from PIL import Image
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from roadweather.data.stand_in import SOURCES, Original
from roadweather.media.drawing import jpeg_bytes
from roadweather.media.images import load_image
from roadweather.media.parallel import ordered_map
from roadweather.schema.errors import InputError
from roadweather.schema.storage import remove_partial_files, write_bytes, write_text
from roadweather.schema.text import aligned, csv_text

log = logging.getLogger(__name__)
_SIDE = 256
_ATTEMPTS = 5
_THROTTLED = (403, 429, 500, 502, 503, 504)


def build_stand_in(originals: list[Original], root: Path, mirror: str) -> None:
    """Folders appear in `root` only when they are whole. One that is already there is kept."""
    parts = {folder.split("/")[0] for original in originals for folder in original.folders.split()}
    wanted = {part for part in parts if not (root / part).exists()}
    for part in sorted(parts - wanted):
        log.info("Keeping %s as it is.", root / part)
    if not wanted:
        return
    staging = root / ".building"
    staging.mkdir(parents=True, exist_ok=True)

    def targets(original: Original) -> list[Path]:
        folders = [folder for folder in original.folders.split() if folder.split("/")[0] in wanted]
        return [staging / folder / original.name for folder in folders]

    with FileLock(root / ".building.lock"):
        remove_partial_files(staging)
        by_repo: dict[str, dict[Original, list[Path]]] = {}
        for original in originals:
            if not all(target.exists() for target in targets(original)):
                by_repo.setdefault(original.repo, {})[original] = targets(original)
        _announce({repo: len(files) for repo, files in by_repo.items()})
        failures = []
        for repo, files in by_repo.items():
            try:
                _add_source(repo, files, staging / "archives", mirror)
            except InputError as error:
                log.error("%s: %s", repo, error)
                failures.append(repo)
        if failures:
            raise InputError(
                f"nothing was built, because of {', '.join(failures)}. "
                "Run it again to retry just those."
            )
        if "fog" in wanted:
            _write_cameras(originals, staging / "fog" / "cameras.csv")
        for part in wanted:
            (staging / part).rename(root / part)
        shutil.rmtree(staging)


def _announce(photos: dict[str, int]) -> None:
    rows = [[repo, count, SOURCES[repo].licence] for repo, count in photos.items()]
    log.info(aligned([["GitHub repository", "photos", "licence, as far as known"], *rows]))
    log.info(
        "Download: %d whole-repository archives, an estimated 2 to 5 GB for all eight (GitHub "
        "states no size in advance). Each is deleted after use; the built set takes 125 MB.",
        len(photos),
    )


def _add_source(repo: str, files: dict[Original, list[Path]], archives: Path, mirror: str) -> None:
    commit = SOURCES[repo].commit
    archive = _download(
        f"{mirror.rstrip('/')}/{repo}/archive/{commit}.zip", archives / f"{commit}.zip"
    )
    try:
        with zipfile.ZipFile(archive) as contents:
            # GitHub promises an archive's files, but not its bytes or the name of its top folder.
            members = {name.partition("/")[2]: name for name in contents.namelist()}

            def convert(original: Original) -> None:
                if original.file not in members:
                    raise InputError(f"{original.file} is not in the archive")
                content = contents.read(members[original.file])
                if hashlib.sha256(content).hexdigest() != original.sha256:
                    raise InputError(f"{original.file} has the wrong SHA-256")
                small = jpeg_bytes(
                    load_image(content).resize((_SIDE, _SIDE), Image.Resampling.BICUBIC)
                )
                for target in files[original]:
                    write_bytes(target, small)

            list(tqdm(ordered_map(convert, files), repo, len(files), leave=False, disable=None))
    except (zipfile.BadZipFile, InputError) as error:
        archive.unlink()
        raise InputError(str(error)) from None
    archive.unlink()


def _download(url: str, target: Path) -> Path:
    pooch.get_logger().setLevel(logging.WARNING)
    retrying = Retrying(
        retry=retry_if_exception(lambda error: _status(error) in _THROTTLED),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=_pause,
        before_sleep=lambda state: log.info("Trying again in %d s.", state.upcoming_sleep),
        reraise=True,
    )
    try:
        return Path(
            retrying(pooch.retrieve, url, None, target.name, target.parent, progressbar=True)
        )
    except requests.HTTPError as error:
        raise InputError(
            f"the source has vanished or refuses the download (HTTP {_status(error)})"
        ) from None
    except requests.RequestException as error:
        raise InputError(f"the download failed ({type(error).__name__})") from None


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _pause(state: Any) -> float:
    """As long as the server asks, or else longer each time."""
    advice = state.outcome.exception().response.headers.get("Retry-After", "")
    return min(int(advice), 600) if advice.isdigit() else wait_exponential(5, 180, 4)(state)


def _write_cameras(originals: list[Original], table: Path) -> None:
    rows = sorted(
        [f"{original.folders.removeprefix('fog/')}/{original.name}", original.group, original.split]
        for original in originals
        if original.group
    )
    write_text(table, csv_text([["path", "group", "split"], *rows]))
