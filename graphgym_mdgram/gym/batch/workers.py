"""Warm worker processes on this machine. A job that kills one costs that job alone."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from graphgym_mdgram.environment import environment
from graphgym_mdgram.errors import DivergedError, InputError
from graphgym_mdgram.gym.run.options import available_cores
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.plugins import load_plugins, loaded_plugins

_CORES_PER_WORKER = 4
_VISIBLE = "CUDA_VISIBLE_DEVICES"
# Without these, glibc returns each large tensor's pages to the system, and faults them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**27), "MALLOC_TRIM_THRESHOLD_": str(2**29)}

Outcome = tuple["Job", str | None]
"""A job that ended, and why it failed, if it did."""


@dataclass(frozen=True)
class Job:
    config: Path
    repeat: int
    overrides: dict[str, Any]
    folder: Path
    twin: Path | None = None
    """The folder of an earlier job with the same meta-training."""


class Workers(Protocol):
    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        """Yield each job as it ends."""

    def close(self) -> None: ...


def attempt(
    config: Path, repeat: int, overrides: dict[str, Any], plugins: Sequence[str]
) -> str | None:
    """Run a config in a worker, and return the cause of any failure."""
    try:
        load_plugins(plugins, installed=False)  # the batch's own list has the installed ones
        run(config, repeat, overrides)
    except (InputError, DivergedError, OSError) as error:
        return str(error)
    except Exception:
        return traceback.format_exc().strip()
    return None


def _start() -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _pool() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start)


class LocalWorkers:
    """By default one worker for each GPU or, without any, for every four cores."""

    def __init__(self, count: int | None) -> None:
        gpus = range(torch.cuda.device_count())
        cores = available_cores()
        visible = os.environ.get(_VISIBLE, ",".join(map(str, gpus)))
        self.gpus = visible.split(",")[: len(gpus)]
        count = count or len(gpus) or max(1, cores // _CORES_PER_WORKER)
        self.threads = max(1, cores // count)
        self.pools = [_pool() for _ in range(count)]

    def run(self, jobs: Sequence[Job]) -> Iterator[Outcome]:
        waiting = list(reversed(jobs))
        idle = list(reversed(range(len(self.pools))))
        running: dict[Future[str | None], tuple[int, Job]] = {}
        while waiting or running:
            while waiting and idle:
                slot, job = idle.pop(), waiting.pop()
                running[self._submit(slot, job)] = slot, job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, job = running.pop(future)
                idle.append(slot)
                killed = isinstance(future.exception(), BrokenProcessPool)
                cause = "its worker was killed, or crashed" if killed else future.result()
                if cause and self.gpus:  # after a CUDA error, that process's GPU calls all fail
                    self._replace(slot)
                yield job, cause

    def _replace(self, slot: int) -> None:
        self.pools[slot].shutdown()
        self.pools[slot] = _pool()

    def _submit(self, slot: int, job: Job) -> Future[str | None]:
        shared = {"num_threads": self.threads} if len(self.pools) > 1 else {}
        arguments = attempt, job.config, job.repeat, shared | job.overrides, loaded_plugins()
        # A pool starts its process on the first job; that process then sees one GPU only.
        gpu = {_VISIBLE: self.gpus[slot % len(self.gpus)]} if self.gpus else {}
        with environment(_KEEP_MEMORY | dict(os.environ) | gpu):
            try:
                return self.pools[slot].submit(*arguments)
            except BrokenProcessPool:
                self._replace(slot)
                return self.pools[slot].submit(*arguments)

    def close(self) -> None:
        for pool in self.pools:
            pool.shutdown(cancel_futures=True)
