"""`roadweather data`: the open stand-in, built from archives of pinned commits."""

import hashlib
import io
import logging
import shutil
import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pooch
import requests
from filelock import FileLock
from PIL import Image
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential
from tqdm import tqdm

from roadweather.data.stand_in import LABELLED_PARTS, SOURCES, Original, label_table
from roadweather.media.images import load_image
from roadweather.media.parallel import ordered_map
from roadweather.schema.errors import InputError
from roadweather.schema.storage import remove_partial_files, write_bytes, write_text
from roadweather.schema.text import aligned, csv_text

log = logging.getLogger(__name__)
_ATTEMPTS = 5
_THROTTLED = (403, 429, 500, 502, 503, 504)


def build_stand_in(
    originals: list[Original], root: Path, mirror: str, only: Collection[str] = ()
) -> None:
    """Folders appear in `root` only when they are whole. One that is already there is kept."""
    known = {part for original in originals for part in original.parts}
    if unknown := sorted(set(only) - known):
        raise InputError(
            f"there is no folder '{unknown[0]}': choose from {', '.join(sorted(known))}"
        )
    parts = set(only) or known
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
        lacking = wanted & {
            part for repo in failures for file in by_repo[repo] for part in file.parts
        }
        for part in wanted - lacking:
            if part == "fog":
                _write_cameras(originals, staging / part / "cameras.csv")
            if part in LABELLED_PARTS:
                write_bytes(staging / part / "labels.csv", label_table(part))
            (staging / part).rename(root / part)
        if failures:
            raise InputError(
                f"could not build {', '.join(sorted(lacking))}, because of {', '.join(failures)}. "
                "Run it again to retry just those."
            )
        shutil.rmtree(staging)


def _announce(photos: dict[str, int]) -> None:
    rows = [[repo, count, SOURCES[repo].licence] for repo, count in photos.items()]
    log.info(aligned([["GitHub repository", "photos", "licence, as far as known"], *rows]))
    log.info(
        "Download: %d whole-repository archives, which can come to many gigabytes (GitHub "
        "states no size in advance). Each is deleted after use; all folders together take 200 MB.",
        len(photos),
    )


def _add_source(repo: str, files: dict[Original, list[Path]], downloads: Path, mirror: str) -> None:
    url, commit = f"{mirror.rstrip('/')}/{repo}", SOURCES[repo].commit
    archived = {original: targets for original, targets in files.items() if not original.commit}
    if archived:
        archive = _download(f"{url}/archive/{commit}.zip", downloads / f"{commit}.zip")
        try:
            _unpack(archive, archived, repo)
        except (zipfile.BadZipFile, InputError) as error:
            archive.unlink()
            raise InputError(str(error)) from None
        archive.unlink()
    # A further archive for each of these few files would repeat most of the repository.
    for original, targets in files.items():
        if original.commit:
            address = f"{url}/raw/{original.commit}/{quote(original.file)}"
            file = _download(address, downloads / original.sha256)
            content = file.read_bytes()
            file.unlink()
            _save(original, content, targets)


def _unpack(archive: Path, files: dict[Original, list[Path]], title: str) -> None:
    with zipfile.ZipFile(archive) as contents:
        # GitHub promises an archive's files, but not its bytes or the name of its top folder.
        members = {name.partition("/")[2]: name for name in contents.namelist()}

        def convert(original: Original) -> None:
            if original.file not in members:
                raise InputError(f"{original.file} is not in the archive")
            _save(original, contents.read(members[original.file]), files[original])

        list(tqdm(ordered_map(convert, files), title, len(files), leave=False, disable=None))


def _save(original: Original, content: bytes, targets: list[Path]) -> None:
    if hashlib.sha256(content).hexdigest() != original.sha256:
        raise InputError(f"{original.file} has the wrong SHA-256")
    small, quality = io.BytesIO(), 80 if "cameras" in original.parts else 85
    image = load_image(content).resize(original.size, Image.Resampling.BICUBIC)
    image.save(small, "JPEG", quality=quality)
    for target in targets:
        write_bytes(target, small.getvalue())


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
