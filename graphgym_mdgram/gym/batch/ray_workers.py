"""Jobs on a Ray cluster. Configs, domains and results travel as objects; no disk is shared."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import ray
import yaml
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.domains import DomainSettings, source_names
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.batch.workers import Job, Outcome, attempt
from graphgym_mdgram.gym.plugin.config import overridden, read
from graphgym_mdgram.gym.plugin.experiment import open_experiment, write_config
from graphgym_mdgram.gym.run.options import configure, read_yaml, typed
from graphgym_mdgram.io.atomic import atomic, write_text
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.results.manifest import MANIFEST
from graphgym_mdgram.results.rows import DONE

RETRIES = 2

Files = dict[str, bytes]


def _pack(folder: Path, paths: Iterable[Path]) -> Files:
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in paths if path.is_file()
    }


def _unpack(files: Files, folder: Path) -> None:
    # A seed counts as finished once its marker exists, so the markers go last.
    for name in sorted(files, key=lambda name: name.endswith(DONE)):
        with atomic(folder / name) as draft:
            draft.write_bytes(files[name])


def _remote(
    values: dict[str, Any], repeat: int, domains: dict[str, Any], twin: Files
) -> tuple[str | None, Files]:
    """Run one config in a scratch folder; return the cause of any failure, and what it wrote."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        places = {"out_dir": str(scratch / "out")}
        for domain, files in domains.items():
            _unpack(ray.get(files), scratch / "data" / domain)
            places["dataset.dir"] = str(scratch / "data")
        _unpack(twin, scratch / "out" / "twin")
        write_text(scratch / "job.yaml", yaml.safe_dump(values | places))
        cause, folder = attempt(scratch / "job.yaml", repeat, {}), scratch / "out" / "job"
        return cause, _pack(folder, folder.glob("**/[!.]*"))


class RayWorkers:
    """Each job asks for one core and, if the cluster has GPUs, for one of those."""

    def __init__(self, address: str, count: int | None) -> None:
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR", ignore_reinit_error=True)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"Cannot reach Ray at {address}: {error}") from error
        gpus = int(ray.cluster_resources().get("GPU", 0) > 0)
        # max_calls=0 keeps GPU workers warm too.
        options = {"num_cpus": 1, "num_gpus": gpus, "max_retries": RETRIES, "max_calls": 0}
        self.task, self.count = ray.remote(**options)(_remote), count
        self.domains: dict[Path, Any] = {}

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting, running = list(reversed(jobs)), dict[Any, Job]()
        while waiting or running:
            if waiting and len(running) < (self.count or len(jobs)):
                job = waiting.pop()
                try:
                    running[self._submit(job)] = job
                except (InputError, OSError) as error:
                    yield job, str(error)
                continue
            (ended,), _ = ray.wait(list(running))
            job = running.pop(ended)
            try:
                cause, files = ray.get(ended)
                if cause is None:
                    _install(job, files)
            except (ray.exceptions.RayError, InputError, OSError) as error:
                cause = str(error)
            yield job, cause

    def _submit(self, job: Job) -> Any:
        values, domains = typed(read_yaml(job.config) | job.overrides), {}
        configure(values)
        if cfg.dataset.format == DOMAINS_FORMAT:
            root, settings = Path(cfg.dataset.dir), read(DomainSettings)
            for name in (settings.target, *source_names(root, settings)):
                if (folder := root / name).is_dir():
                    if folder not in self.domains:
                        self.domains[folder] = ray.put(_pack(folder, folder.glob("*.np[yz]")))
                    domains[name] = self.domains[folder]
        twin = {}
        if job.twin:
            twin = _pack(job.twin, [*job.twin.glob("*/ckpt/*.ckpt"), *job.twin.glob(f"*/{DONE}")])
        return self.task.remote(values, job.repeat, domains, twin)

    def close(self) -> None:
        ray.shutdown()


def _install(job: Job, files: Files) -> None:
    """Store a job's results as if it had run here, with this machine's paths in its configs."""
    configure(read_yaml(job.config) | job.overrides)
    manifest = json.loads(files.pop(MANIFEST))
    with open_experiment(job.folder, manifest["seeds"], manifest["data"]):
        _unpack(
            {name: f for name, f in files.items() if Path(name).name != cfg.cfg_dest}, job.folder
        )
        for seed in manifest["seeds"]:
            with overridden({"seed": seed}):
                write_config(job.folder / str(seed))
