import argparse
import os
import platform
import re
import shlex
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from .buckets import compare_buckets
from .files import compare_files
from .loops import compare_loops
from .native import from_fortran, in_one_process, on_ranks
from .output import save
from .results import Disagreement, Run
from .stores import compare_stores
from .unedited import compare_unedited

PARTS = ("memory", "loops", "ranks", "fortran", "unedited", "stores", "files", "s3")


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description="Times Larder and its peers in turn, and checks that their results agree.",
        epilog="Google Benchmark's options, as --benchmark_filter=^view/, imply the part memory.",
    )
    parser.add_argument("part", nargs="?", choices=PARTS, help="only this one")
    parser.add_argument("folder", nargs="?", type=Path, help="for the files that are timed")
    parser.add_argument("--short", action="store_true", help="only show that everything runs")
    parser.add_argument(
        "--output", type=Path, help="for the JSON, the tables and the charts (build/bench)"
    )
    parser.add_argument(
        "--program",
        action="append",
        default=[],
        metavar="COMMAND",
        help="a Kokkos program to track, and whose allocations to replay",
    )
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    arguments, rest = parser.parse_known_args()
    if unknown := [word for word in rest if not word.startswith(("--benchmark_", "--kokkos-"))]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    return arguments, rest


def describe_machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "cores": str(len(os.sched_getaffinity(0))),
    }


def main() -> int:
    arguments, options = parse_arguments()
    output = arguments.output or arguments.build.parent / "bench"
    output.mkdir(parents=True, exist_ok=True)
    parts: tuple[Callable[[Run], None], ...] = (
        lambda run: in_one_process(run, options),
        compare_loops,
        on_ranks,
        from_fortran,
        compare_unedited,
        compare_stores,
        compare_files,
        compare_buckets,
    )
    chosen = arguments.part or ("memory" if options else None)
    programs = [shlex.split(command) for command in arguments.program]
    run = Run(arguments.build.resolve(), output, arguments.short, programs, describe_machine())
    failures = []
    for name, part in zip(PARTS, parts, strict=True):
        if chosen not in (None, name):
            continue
        print(f"larder: timing {name}", file=sys.stderr, flush=True)
        try:
            with tempfile.TemporaryDirectory(dir=arguments.folder or output) as scratch:
                run.scratch = Path(scratch).resolve()
                part(run)
        except (Disagreement, RuntimeError, OSError) as error:
            failures.append(f"larder: the part {name} failed: {error}")
    print(save(run, output))
    print(*failures, f"larder: the results are in {output}", sep="\n", file=sys.stderr)
    return 1 if failures else 0


sys.exit(main())
