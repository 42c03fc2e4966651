"""Command-line words, put into the form that Hydra's grammar needs."""

import argparse
import re
from pathlib import Path

_PATH_KEYS = {"data.root", "hydra.run.dir", "hydra.sweep.dir", "resume", "init", "teacher.name"}
_TEXT_KEYS = {"data.name", "logger.project", "logger.entity"}
_REQUEUES = 20


def for_hydra(arguments: list[str]) -> list[str]:
    """Quote paths as the shell passed them, and name a sweep after what it varies."""
    pairs = {
        key.lstrip("+"): value for key, _, value in (word.partition("=") for word in arguments)
    }
    is_sweep = "-m" in pairs or "--multirun" in pairs or pairs.get("sweep", "null") != "null"
    only_shows = not {"--cfg", "-c", "--info", "-i"}.isdisjoint(pairs)
    flags = ["-m"] if is_sweep and not only_shows else []
    words = [_rewrite(word, is_sweep) for word in arguments if word not in ("-m", "--multirun")]
    if is_sweep and "hydra.job.name" not in pairs:
        varied = [
            key
            for key, value in pairs.items()
            if re.match(r"[^\[{'\"].*,|range\(|glob\(", value) or value[1:2] == ","
        ]
        name = pairs.get("sweep") or "+".join(key for key in varied if key != "seed") or "seeds"
        words.insert(0, f"hydra.job.name={quoted(re.sub(r'[^A-Za-z0-9_.+-]', '_', name))}")
    if pairs.get("hydra/launcher") == "submitit_slurm":  # by default, a timed-out job is lost
        words.insert(0, f"hydra.launcher.max_num_timeout={_REQUEUES}")
    return words + flags


def quoted(text: str) -> str:
    """`text` as a Hydra string in which no character is special."""
    text = escaped(text)
    return (
        "'" + re.sub(r"(\\*)('|$)", lambda found: 2 * found[1] + (found[2] and "\\'"), text) + "'"
    )


def escaped(text: str) -> str:
    """`text` with no interpolation in it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def config_dir(arguments: list[str]) -> list[Path]:
    """The folders of configs that the user names."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir", "-cd", "--config-path", "-cp", action="append", type=Path)
    return parser.parse_known_args(arguments)[0].config_dir or []


def hydra_complaint(error: Exception) -> str:
    text = str(error).partition("Config search path")[0].partition("To append to your config")[0]
    lines = [line.strip() for line in text.splitlines() if not line.startswith("See http")]
    return " ".join(filter(None, lines)) + " (`roadweather train --help` lists the keys)"


def _rewrite(word: str, is_sweep: bool) -> str:
    key, equals, value = word.partition("=")
    if equals and key.startswith("+trainer."):  # whether the config lists it or not
        return f"+{word}"
    is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    if key.lstrip("+") not in _PATH_KEYS | _TEXT_KEYS or is_quoted or value in ("", "null"):
        return word
    if re.search(r"\$\{[\w.]+(:[^}]*)?\}", value) and not Path(value).exists():
        return word  # an interpolation
    is_list = is_sweep and not key.startswith("hydra.") and not Path(value).exists()
    values = value.split(",") if is_list else [value]
    return f"{key}=" + ",".join(
        quoted(str(Path(part).expanduser()) if part.startswith("~/") else part) for part in values
    )
