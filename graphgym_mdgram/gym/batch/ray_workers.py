"""Jobs on a Ray cluster. Configs, domains and results travel as objects; no disk is shared."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import ray
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.datasets.domains import DomainSettings, domain_files, source_names
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.batch.ray_head import LOCAL
from graphgym_mdgram.gym.batch.workers import Job, Outcome, attempt
from graphgym_mdgram.gym.plugin.code import current_release
from graphgym_mdgram.gym.plugin.config import overridden, read
from graphgym_mdgram.gym.plugin.experiment import changed_code, open_experiment, write_config
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.io.atomic import write_bytes
from graphgym_mdgram.plugins import loaded_plugins, plugin_sources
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
        write_bytes(folder / name, files[name])


def _remote(
    config: bytes,
    overrides: dict[str, Any],
    repeat: int,
    domains: Sequence[Any],
    twin: Files,
    plugins: Sequence[str],
) -> tuple[str | None, Files]:
    """Run one config in a scratch folder; return the cause of any failure, and what it wrote."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        places = {"out_dir": str(scratch / "out")}
        for files in domains:
            _unpack(ray.get(files), scratch / "data")
            places["dataset.dir"] = str(scratch / "data")
        _unpack(twin, scratch / "out" / "twin")
        (scratch / "job.yaml").write_bytes(config)
        cause = attempt(scratch / "job.yaml", repeat, overrides | places, plugins)
        folder = scratch / "out" / "job"
        return cause, _pack(folder, folder.glob("**/[!.]*"))


class RayWorkers:
    """Each job asks for one core and, if the cluster has GPUs, for one of those."""

    def __init__(self, address: str, count: int | None) -> None:
        sources = [str(path) for path in plugin_sources()]
        try:
            ray.init(
                address,
                runtime_env={"py_modules": sources} if sources else None,
                log_to_driver=False,
                logging_level="ERROR",
                ignore_reinit_error=True,
                **({"include_dashboard": False} if address == LOCAL else {}),
            )
        except (ConnectionError, ValueError) as error:
            raise InputError(f"Cannot reach Ray at {address}: {error}") from error
        gpus = int(ray.cluster_resources().get("GPU", 0) > 0)
        # A process keeps the first GPU that it used, whichever Ray assigns it next, and any CUDA
        # error. So a worker with a GPU takes one job, and the others stay warm (0: no limit).
        max_calls = 1 if gpus else 0
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RETRIES, max_calls=max_calls)
        self.task = remote(_remote)
        self.count = count
        self.sent: dict[tuple[Path, str], Any] = {}

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = list(reversed(jobs))
        running: dict[Any, Job] = {}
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
        configure(read_yaml(job.config) | job.overrides)
        twin = {}
        if job.twin:
            twin = _pack(job.twin, [*job.twin.glob("*/ckpt/*.ckpt"), *job.twin.glob(f"*/{DONE}")])
        config = job.config.read_bytes()
        return self.task.remote(
            config, job.overrides, job.repeat, self._domains(), twin, loaded_plugins()
        )

    def _domains(self) -> list[Any]:
        """References to the files of the config's domains. Each is sent to the cluster once."""
        if cfg.dataset.format != DOMAINS_FORMAT:
            return []
        root, settings = Path(cfg.dataset.dir), read(DomainSettings)
        references = []
        for name in (settings.target, *source_names(root, settings)):
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise InputError(f"With --ray, the domain {name} must lie inside dataset.dir.")
            if files := domain_files(root, name):
                if (root, name) not in self.sent:
                    self.sent[root, name] = ray.put(_pack(root, files))
                references.append(self.sent[root, name])
        return references

    def close(self) -> None:
        ray.shutdown()


def _install(job: Job, files: Files) -> None:
    """Store a job's results as if it had run here, with this machine's paths in its configs."""
    configure(read_yaml(job.config) | job.overrides)
    manifest = json.loads(files.pop(MANIFEST))
    # The folder will vouch for this machine's code, so the worker must have run the same.
    if (release := manifest.get("release")) != current_release():
        raise InputError(f"Its worker has release {release}, and this is {current_release()}.")
    if changed := changed_code(manifest):
        raise InputError(f"Its worker ran other code than this machine has: {', '.join(changed)}.")
    with open_experiment(job.folder, manifest["seeds"], manifest["data"]):
        _unpack(
            {name: f for name, f in files.items() if Path(name).name != cfg.cfg_dest}, job.folder
        )
        for seed in manifest["seeds"]:
            with overridden({"seed": seed}):
                write_config(job.folder / str(seed))
