"""The jobs that a sweep's words stand for, and how earlier jobs fit in with them."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from roadweather.runs.identity import config_hash, differences, essential
from roadweather.runs.job import Job, plain_config, refuse, resolve
from roadweather.runs.job_folders import job_folder, stored_config
from roadweather.runs.plan import PlannedJob, job_name, planned, swept_words
from roadweather.schema.errors import InputError
from roadweather.schema.keys import flatten


class Grid:
    def __init__(self, config: DictConfig, sweep_dir: Path) -> None:
        self.config, self.sweep_dir = config, sweep_dir
        self.loader = GlobalHydra.instance().config_loader()
        params = config.hydra.sweeper.params or {}
        typed = [*(f"{key}={value}" for key, value in params.items()), *config.hydra.overrides.task]
        self.words: dict[str, list[str]] = {}
        """Each key's words, as Hydra's basic sweeper has them: a later value of a key wins."""
        for override in OverridesParser.create(self.loader).parse_overrides(typed):
            key = override.get_key_element()
            if override.is_discrete_sweep():
                self.words[key] = [f"{key}={value}" for value in override.sweep_string_iterator()]
            else:  # an interval has no words of its own
                self.words[key] = [] if override.is_sweep_override() else [str(override.input_line)]
        self.swept = [key for key, words in self.words.items() if len(words) != 1 or key in params]

    def jobs(self) -> list[PlannedJob]:
        """Each gets its folder now, so that other sweeps find it."""
        configs = [self._compose(words) for words in product(*self.words.values())]
        jobs = list(map(job_or_raw, configs))
        self._refuse_ignored(jobs)
        has_own_names = "job_folder" not in OmegaConf.to_yaml(self.config.hydra.sweep)
        by_folder: dict[str, PlannedJob] = {}
        for number, (config, job) in enumerate(zip(configs, jobs, strict=True)):
            swept = swept_words(config.hydra.overrides.task, self.swept)
            config.hydra.job.id, config.hydra.job.num = str(number), number
            if has_own_names:
                folder = str(config.hydra.sweep.subdir)
            else:
                folder = job_folder(self.sweep_dir, job.config, swept)
            entry = planned(folder, swept, job.config["seed"])
            if (twin := by_folder.setdefault(folder, entry)) != entry:
                raise InputError(
                    f"'{job_name(twin)}' and '{job_name(entry)}' would be the same run"
                )
            (self.sweep_dir / folder).mkdir(parents=True, exist_ok=True)
        return list(by_folder.values())

    def relabelled(self, job: PlannedJob) -> PlannedJob | None:
        """An earlier job joins today's arm, unless it differs in more than its seed."""
        folder = self.sweep_dir / job["folder"]
        stored, today = stored_config(folder), self._as_of_today(job)
        if today is None:
            return job if stored else None
        entry = planned(job["folder"], job["swept"], job["seed"])
        if not stored:  # it never started, and matters only if today's settings still ask for it
            return entry if folder.is_dir() and folder.name.endswith(config_hash(today)) else None
        keys = differences(stored, essential(today), may_import=True)
        changed = [f"{key}={stored.get(key)}" for key in keys]
        return entry | {"arm": " ".join([entry["arm"], *changed]).strip()}

    def _as_of_today(self, job: PlannedJob) -> dict[str, object] | None:
        """The flat config that its swept values give beside today's fixed ones."""
        if not (isinstance(job["seed"], int) and all(map(self._is_harmless, job["swept"]))):
            return None
        fixed = [words[0] for key, words in self.words.items() if key not in (*self.swept, "seed")]
        try:
            config = self._compose([*fixed, *job["swept"], f"seed={job['seed']}"])
            return flatten(job_or_raw(config).config)
        except HydraException, OmegaConfBaseException:
            return None

    def _is_harmless(self, word: str) -> bool:
        """The plan may be someone else's, so its words can give values but cannot name code."""
        key = word.partition("=")[0]
        is_plain = "_target_" not in word and "$" not in word
        return key in self.swept and (is_plain or word in self.words[key])

    def _refuse_ignored(self, jobs: list[Job]) -> None:
        """A fixed setting may be meant for some of the jobs. A swept one must matter to each."""
        everywhere = set.intersection(*(set(job.ignored) for job in jobs))
        refused = everywhere | {key.lstrip("+") for key in self.swept}
        for job in jobs:
            refuse({key: why for key, why in job.ignored.items() if key in refused})

    def _compose(self, words: Iterable[str]) -> DictConfig:
        return self.loader.load_sweep_config(self.config, list(words))


def job_or_raw(config: DictConfig) -> Job:
    """A job that cannot be resolved still gets a folder, in which it fails by itself."""
    try:
        return resolve(config, config.hydra)
    except InputError:
        return Job(plain_config(config, config.hydra))
