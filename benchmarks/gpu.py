"""All that needs checking on a GPU, as one table. Without one it runs on the CPU, at small sizes.

Each part has a process of its own, since a CUDA error outlives the call that raised it.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.common import DEVICE, ROOT, chosen, machine
from benchmarks.gpu_parts import PARTS, RAISED

SIZES = {"cuda": (2000, 20_000, 200_000), "cpu": (300, 1000, 3000)}
TOTAL_SECONDS = 450
PART_SECONDS = 150


def gpu(
    nodes: Sequence[int] = SIZES[DEVICE.type],
    only: Sequence[str] = (),
    out: Path = Path("results", "gpu.md"),
) -> None:
    """``predict`` runs at each size, and the other parts at the first."""
    deadline, failed = time.monotonic() + TOTAL_SECONDS, []
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", encoding="utf-8") as table:

        def add(*cells: str) -> None:
            line = f"| {' | '.join(cell.replace('|', '/') for cell in cells)} |"
            print(line, flush=True)
            print(line, file=table, flush=True)

        print(f"{machine()}\n", file=table)
        add("part", "measure", "result")
        add("---", "---", "---")
        for part in chosen(PARTS, only):
            for size in nodes if part == "predict" else nodes[:1]:
                limit = min(PART_SECONDS, deadline - time.monotonic())
                rows, cause = attempt(part, size, limit)
                for row in rows:
                    add(part, *row)
                if cause:
                    add(part, f"FAILED at {size:,} nodes", cause)
                    failed.append(part)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


def attempt(part: str, nodes: int, limit: float) -> tuple[list[list[str]], str | None]:
    """The rows that a part finished within ``limit`` seconds and, if it failed, the cause."""
    cause = None
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as rows:
        command = [sys.executable, "-m", "benchmarks.gpu_parts", part, str(nodes), rows.name]
        try:
            subprocess.run(
                command, cwd=ROOT, capture_output=True, text=True, timeout=limit, check=True
            )
        except subprocess.TimeoutExpired:
            cause = f"not done in {max(limit, 0):.0f} s"
        except subprocess.CalledProcessError as error:
            print(error.stdout, error.stderr, file=sys.stderr, flush=True)
            cause = f"exit status {error.returncode}"
        found = [line.split("\t") for line in rows.read().splitlines()]
    if cause and found and found[-1][0] == RAISED:
        cause = found.pop()[1]
    return found, cause
