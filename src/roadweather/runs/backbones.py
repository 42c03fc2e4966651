"""The published weights of a backbone, from a folder or the model hub."""

import hashlib
import logging
import os
from pathlib import Path

import huggingface_hub as hub

from roadweather.schema.errors import InputError, explain

log = logging.getLogger(__name__)
FOLDER_VARIABLE = "ROADWEATHER_BACKBONE"
FILE = "model.safetensors"
_PATIENCE = 5  # seconds


def find_backbone(name: str, revision: str, sha256: str) -> Path:
    """The file that has this hash."""
    if folder := os.environ.get(FOLDER_VARIABLE):
        file = Path(folder, FILE)
        if not file.is_file():
            raise InputError(f"{FOLDER_VARIABLE} names {folder}, which has no {FILE}")
    else:
        try:
            file = fetch_backbone(name, revision)
        except InputError as error:
            advice = f"without a network, set {FOLDER_VARIABLE} to a folder that has its {FILE}"
            raise InputError(f"{error}; {advice}") from None
    if hash_of(file) != sha256:
        raise InputError(
            f"{file} is damaged or is not the backbone {name}: its SHA-256 should be {sha256}"
        )
    return file


def fetch_backbone(name: str, revision: str) -> Path:
    """From the hub's cache if it is there. The file's folder is named after its commit."""
    try:
        if isinstance(cached := hub.try_to_load_from_cache(name, FILE, revision=revision), str):
            return Path(cached)
        # Without a network this fails at once, where the download would retry for half a minute.
        url = hub.hf_hub_url(name, FILE, revision=revision)
        size = hub.get_hf_file_metadata(url, timeout=_PATIENCE).size or 0
        log.info("Fetching %s (%d MB) from the model hub, once.", name, size / 1e6)
        return Path(str(hub.hf_hub_download(name, FILE, revision=revision)))
    except Exception as error:  # its HTTP clients' errors have no common base with its own
        reason = explain(error).split(". ")[0].rstrip(".") or type(error).__name__
        raise InputError(f"cannot fetch the backbone {name} ({reason})") from None


def hash_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
