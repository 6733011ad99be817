"""python -m benchmarks [SECTION ...] [--data DATA] [--only PART,...] [--nodes N,...]"""

import argparse
import inspect
import subprocess
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from graphgym_mdgram.cli.arguments.values import at_least, names
from graphgym_mdgram.errors import exit_on_error

MODULES = {
    **dict.fromkeys(("start", "predict", "serving", "million", "runs"), "interfaces"),
    "rivals": "rivals",
    **dict.fromkeys(("epoch", "scaling", "authors", "backbones", "methods"), "core"),
    **dict.fromkeys(("transport", "adaptation"), "peers"),
    "alignment": "quality",
    "gpu": "gpu",
}
"""Where each section's function is. Its parameters are the options that it takes."""

NEED_DATA = "rivals", "alignment"


def _sizes(text: str) -> list[int]:
    return [at_least(1)(size) for size in names(text)]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description="Time every path; run it on an idle machine."
    )
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(MODULES)} (default: all)")
    parser.add_argument(
        "--data", type=Path, help=f"the folder of real graphs, for {' and '.join(NEED_DATA)}"
    )
    one = parser.add_argument_group("for one section")
    one.add_argument(
        "--only",
        type=names,
        metavar="PART,...",
        help="parts of predict, million, rivals, backbones or gpu",
    )
    one.add_argument(
        "--nodes", type=_sizes, metavar="N,...", help="sizes for predict, serving, million or gpu"
    )
    one.add_argument("--out", type=Path, help="the table of gpu (default: results/gpu.md)")
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    parser = _parser()
    args = parser.parse_intermixed_args(argv)
    sections = args.sections or [name for name in MODULES if args.data or name not in NEED_DATA]
    for name in sections:
        if name not in MODULES:
            parser.error(f"there is no section {name}")
        if name in NEED_DATA and not (args.data and args.data.is_dir()):
            parser.error(f"{name} needs --data, a folder")
    options = {key: value for key in ("only", "nodes", "out") if (value := getattr(args, key))}
    if len(sections) > 1:
        if options:
            parser.error(f"--{next(iter(options))} is for one section")
        _run_apart(sections, args.data)
        return

    from benchmarks.common import machine, peak_memory, show  # slow to import

    (name,) = sections
    section = getattr(import_module(f"benchmarks.{MODULES[name]}"), name)
    for key in options.keys() - inspect.signature(section).parameters.keys():
        parser.error(f"{name} takes no --{key}")
    if name in NEED_DATA:
        options["data"] = args.data.resolve()
    print(f"{name}: {machine()}", flush=True)
    with exit_on_error():
        section(**options)
    if MODULES[name] in ("core", "peers"):  # the others report the memory of each command
        show("peak memory", peak_memory())


def _run_apart(sections: Sequence[str], data: Path | None) -> None:
    """A process each, so that each has its own peak memory, and a failure stops no other."""
    command = [sys.executable, "-m", "benchmarks", *(["--data", str(data)] if data else [])]
    if failed := [name for name in sections if subprocess.call([*command, name])]:
        sys.exit(f"These sections failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
