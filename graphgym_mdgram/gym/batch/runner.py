"""``run/batch.py``: run a folder of configs, skipping finished runs and sharing training."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.batch.workers import Job, LocalWorkers
from graphgym_mdgram.gym.plugin.experiment import changed_code, changed_keys, write_manifest
from graphgym_mdgram.gym.plugin.methods import meta_training_config
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.gym.run.runner import experiment_folder, positive
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.manifest import read_manifest
from graphgym_mdgram.results.rows import finished_seeds


def plan(config: Path, repeat: int) -> tuple[Job, str] | None:
    """The job and a name for its meta-training, or ``None`` if it is finished."""
    configure(read_yaml(config))
    folder, seeds = experiment_folder(config), list(range(cfg.seed, cfg.seed + repeat))
    manifest = read_manifest(folder)
    same = manifest is not None and not (changed_keys(manifest) or changed_code(manifest))
    done = {int(seed.name) for seed in finished_seeds(folder)}
    if manifest and same and manifest["finished"] and done >= set(seeds):
        return None
    if not folder.exists():  # so that a report can tell what is missing
        write_manifest(folder, seeds, data=None, finished=False)
    overrides = {"print": "file", "train.share_meta_training": True}
    domains = cfg.domains
    sources = domains.sources, domains.source_known or domains.known
    left_out = domains.target if {"all", "paper"} & set(domains.sources.split("+")) else None
    training = json.dumps([meta_training_config(), sources, left_out], sort_keys=True)
    resume = {"train.auto_resume": True} if same else {}
    return Job(config, repeat, overrides | resume, folder), training


def _ray_workers(address: str, jobs: int | None) -> Any:
    if find_spec("ray") is None:
        raise InputError('--ray needs the Ray extra: pip install ".[ray]"')
    from graphgym_mdgram.gym.batch.ray_workers import RayWorkers

    return RayWorkers(address, jobs)


def run_batch(folder: Path, repeat: int, jobs: int | None, ray: str | None) -> dict[Path, str]:
    """Run every config, and return the cause of each failure."""
    configs = sorted(path for path in folder.glob("*") if path.suffix in (".yaml", ".yml"))
    if not configs:
        raise InputError(f"There is no .yaml file in {folder}.")
    failures: dict[Path, str] = {}
    leaders: dict[str, Job] = {}
    followers = []  # they start last, and find their meta-training done
    for config in configs:
        try:
            planned = plan(config, repeat)
        except InputError as error:
            failures[config] = str(error)
            continue
        if planned and leaders.setdefault(planned[1], planned[0]) is not planned[0]:
            followers.append(replace(planned[0], twin=leaders[planned[1]].folder))
    total = len(leaders) + len(followers)
    print(f"{total} to run, {len(configs) - total - len(failures)} already finished", flush=True)
    with closing(_ray_workers(ray, jobs) if ray else LocalWorkers(jobs)) as workers:
        waves = (workers.run(wave) for wave in (list(leaders.values()), followers))
        for count, (job, cause) in enumerate((outcome for wave in waves for outcome in wave), 1):
            print(f"[{count}/{total}] {'FAILED' if cause else 'done'} {job.folder}", flush=True)
            if cause:
                failures[job.config] = cause
    return failures


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Run every config in a folder.")
    parser.add_argument("dir", type=Path, help="a folder of YAML configs")
    parser.add_argument("--repeat", type=positive, default=1, help="seeds for each config")
    parser.add_argument(
        "--jobs", type=positive, help="runs at a time (default: one a GPU, or one for four cores)"
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="run on this Ray cluster, or on `auto`")
    add_plugin_argument(parser)
    args = parser.parse_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        failures = run_batch(args.dir, args.repeat, args.jobs, args.ray)
    if failures:
        listed = "".join(f"\n  {config}: {cause}" for config, cause in failures.items())
        sys.exit(f"{len(failures)} failed:{listed}")
