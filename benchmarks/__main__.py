"""python -m benchmarks [SECTION ...] [--data DOMAINS]"""

import argparse
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from benchmarks import core, interfaces, peers, quality
from benchmarks.common import DEVICE, process, show

TIMED = [core.epoch, core.scaling, core.authors, core.backbones, core.methods]
TIMED += [peers.transport, peers.adaptation]
TIMED += [interfaces.runs, interfaces.predict, interfaces.million]
REAL = [quality.alignment, quality.retrieval]


def main() -> None:
    names = [section.__name__ for section in (*TIMED, *REAL)]
    parser = argparse.ArgumentParser(description="Time every path; run it on an idle machine.")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(names)} (default: all)")
    parser.add_argument("--data", type=Path, help="real domains, for alignment and retrieval")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    sections: dict[str, Callable[[], None]] = {section.__name__: section for section in TIMED}
    if args.data:
        sections |= {section.__name__: partial(section, args.data) for section in REAL}
    for name in set(args.sections) - set(sections):
        parser.error(f"{name} needs --data" if name in names else f"there is no section {name}")
    if args.inside:
        sections[args.sections[0]]()
        return
    print(f"PyTorch {torch.__version__} on {DEVICE}, {torch.get_num_threads()} threads")
    data = ["--data", args.data.resolve()] if args.data else []
    for name in args.sections or sections:  # a process each, so that each has its own peak memory
        print(name, flush=True)
        _, memory = process([sys.executable, "-m", "benchmarks", "--inside", name, *data], False)
        show("peak memory", f"{memory:.1f} GB")


if __name__ == "__main__":
    main()
