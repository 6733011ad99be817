"""``run/batch.py``: run a folder of configs, skipping finished runs and sharing training."""

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.batch.ray_head import LOCAL, private_head
from graphgym_mdgram.gym.batch.workers import Job, LocalWorkers, Workers
from graphgym_mdgram.gym.plugin.experiment import (
    changed_code,
    changed_keys,
    has_other_files,
    write_manifest,
)
from graphgym_mdgram.gym.plugin.methods import meta_training_config
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.gym.run.runner import experiment_folder, positive
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.manifest import read_manifest
from graphgym_mdgram.results.rows import finished_seeds


class Plan(NamedTuple):
    job: Job
    finished: bool
    training: str
    """Equal for jobs with the same meta-training."""


def plan(config: Path, repeat: int) -> Plan:
    configure(read_yaml(config))
    folder = experiment_folder(config)
    seeds = list(range(cfg.seed, cfg.seed + repeat))
    manifest = read_manifest(folder)
    same = manifest is not None and not (
        changed_keys(manifest) or changed_code(manifest) or has_other_files(manifest)
    )
    done = {int(seed.name) for seed in finished_seeds(folder)}
    finished = bool(manifest and same and manifest["finished"] and done >= set(seeds))
    if not folder.exists():  # so that a report can tell what is missing
        write_manifest(folder, seeds, data=None, finished=False)
    overrides = {"print": "file", "train.share_meta_training": True}
    resume = {"train.auto_resume": True} if same else {}
    return Plan(Job(config, repeat, overrides | resume, folder), finished, _training_name())


def _training_name() -> str:
    domains = cfg.domains
    sources = domains.sources, domains.source_known or domains.known
    left_out = domains.target if {"all", "paper"} & set(domains.sources.split("+")) else None
    return json.dumps([meta_training_config(), sources, left_out], sort_keys=True)


@contextmanager
def open_workers(jobs: int | None, ray: str | None) -> Iterator[Workers]:
    """This machine's, or those of the Ray cluster at the address ``ray``."""
    if not ray:
        with closing(LocalWorkers(jobs)) as local_workers:
            yield local_workers
        return
    if find_spec("ray") is None:
        raise InputError('--ray needs the Ray extra: pip install ".[ray]"')
    with private_head() if ray == LOCAL else nullcontext():
        from graphgym_mdgram.gym.batch.ray_workers import RayWorkers

        with closing(RayWorkers(ray, jobs)) as ray_workers:
            yield ray_workers


class Batch:
    """Runs configs so that each meta-training happens once, across calls too."""

    def __init__(self, workers: Workers, repeat: int, quiet: bool = False) -> None:
        self.workers = workers
        self.repeat = repeat
        self.quiet = quiet
        self._trained: dict[str, Path] = {}
        """For each meta-training, the folder of a finished run that holds it."""

    def run(self, configs: Sequence[Path]) -> dict[Path, str]:
        """Run those that are not finished, and return the cause of each failure."""
        failures: dict[Path, str] = {}
        waiting: dict[Path, Plan] = {}
        for config in configs:
            try:
                planned = plan(config, self.repeat)
            except InputError as error:
                failures[config] = str(error)
                continue
            if planned.finished:
                self._trained.setdefault(planned.training, planned.job.folder)
            else:
                waiting[config] = planned
        total = len(waiting)
        self._say(f"{total} to run, {len(configs) - total - len(failures)} already finished")

        # One job of each meta-training leads. The others start last, and find it done.
        leaders: dict[str, Plan] = {}
        for planned in waiting.values():
            if planned.training not in self._trained:
                leaders.setdefault(planned.training, planned)
        for wave in (leaders.values(), waiting.values()):
            jobs = [replace(p.job, twin=self._trained.get(p.training)) for p in wave]
            for job, cause in self.workers.run(jobs):
                training = waiting.pop(job.config).training
                if cause:
                    failures[job.config] = cause
                else:
                    self._trained.setdefault(training, job.folder)
                outcome = "FAILED" if cause else "done"
                self._say(f"[{total - len(waiting)}/{total}] {outcome} {job.folder}")
        return failures

    def _say(self, line: str) -> None:
        if not self.quiet:
            print(line, flush=True)


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--repeat", type=positive, default=1, help="seeds for each config (default: 1)"
    )
    parser.add_argument(
        "--jobs", type=positive, help="runs at a time (default: one a GPU, or one for four cores)"
    )
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="run on this Ray cluster, on `auto`, or on `local`"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Run every config in a folder.")
    parser.add_argument("dir", type=Path, help="a folder of YAML configs")
    add_worker_arguments(parser)
    add_plugin_argument(parser)
    args = parser.parse_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        configs = sorted(path for path in args.dir.glob("*") if path.suffix in (".yaml", ".yml"))
        if not configs:
            raise InputError(f"There is no .yaml file in {args.dir}.")
        with open_workers(args.jobs, args.ray) as workers:
            failures = Batch(workers, args.repeat).run(configs)
    if failures:
        listed = "".join(f"\n  {config}: {cause}" for config, cause in failures.items())
        sys.exit(f"{len(failures)} failed:{listed}")
