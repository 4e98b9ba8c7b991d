"""Loops and random rows from a cold disk against fio, and the time to compile one."""

import json
import resource
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from .native import benchmark
from .results import Run, output_of
from .stores import DURABLE, empty, fio


def from_a_cold_disk(run: Run, work: str) -> float:
    options = [f"--cold={empty(run.scratch / 'home')}", f"--benchmark_filter=^cold/{work}/"]
    benchmark(run, [run.build / "perf_tests/larder_benchmarks"], options, {})
    return run.figures.pop(f"cold/{work}|seconds")


def against_random_reads(run: Run) -> None:
    """fio reads as many blocks of 4 KiB as Larder does rows, past the system's cache."""
    words = ["fio", "--name=r", f"--directory={empty(run.scratch / 'rows')}", "--rw=randread"]
    words += ["--bs=4k", "--direct=1", "--ioengine=libaio", "--output-format=json"]
    words += [
        f"--size={8 if run.is_short else 512}M",
        f"--number_ios={64 if run.is_short else 8192}",
    ]

    def at_depth(depth: int) -> float:
        said = output_of([*words, f"--iodepth={depth}"])
        return (
            float(max(json.loads(said[said.index("{") :])["jobs"][0]["read"]["runtime"], 1)) / 1000
        )

    best = min((16, 64, 256), key=at_depth)
    for size in (256, 4096):
        larder = partial(from_a_cold_disk, run, f"rows_{size}")
        run.compare(f"operations/cold/{size}", larder, {"fio": partial(at_depth, best)}, rounds=5)


def against_fio(run: Run) -> None:
    mebibytes = 32 if run.is_short else 512
    source, target = empty(run.scratch / "source"), run.scratch / "target"
    fio(source, mebibytes, *DURABLE)
    read = partial(fio, source, mebibytes, "--rw=read", "--invalidate=1")
    write = partial(fio, target, mebibytes, *DURABLE)

    def in_turn() -> float:
        empty(target)
        return read() + write()

    def at_once() -> float:
        empty(target)
        with ThreadPoolExecutor() as threads:
            return max(each.result() for each in [threads.submit(read), threads.submit(write)])

    for work in ("update", "stencil"):
        peers = {"fio, reading then writing": in_turn, "fio, both at once": at_once}
        run.compare(f"loops/cold/{work}", partial(from_a_cold_disk, run, work), peers, rounds=5)


def chain_against_core_and_disk(run: Run) -> None:
    """The peer is the slower of the steps in core, and of fio reading and writing one field."""
    mebibytes = 32 if run.is_short else 976
    source, target = empty(run.scratch / "source"), run.scratch / "target"
    fio(source, mebibytes, *DURABLE)

    def the_slower() -> float:
        empty(target)
        disk = fio(source, mebibytes, "--rw=read", "--invalidate=1")
        disk += fio(target, mebibytes, *DURABLE)
        return max(disk, in_core[-1])

    def chain() -> float:
        seconds = from_a_cold_disk(run, "chain")
        in_core.append(run.figures.pop("cold/chain|in_core_seconds"))
        return seconds

    in_core: list[float] = []
    run.compare("chains/cold/stencil", chain, {"the slower of core and fio": the_slower}, rounds=3)


def against_plain_compilation(run: Run) -> None:
    entries = json.loads((run.build / "compile_commands.json").read_text())
    entry = next(each for each in entries if each["file"].endswith("gray_scott_alone.cpp"))
    words = [word for word in shlex.split(entry["command"]) if word != "-DPAGED"]
    words[words.index("-o") + 1] = str(run.scratch / "alone.o")

    def compile_with(*options: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output_of([*words, *options], folder=run.build)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    paged = partial(compile_with, "-DPAGED")
    run.compare("compiling/gray_scott", paged, {"Kokkos": compile_with}, rounds=3)


def compare_loops(run: Run) -> None:
    if shutil.which("fio"):
        against_fio(run)
        against_random_reads(run)
        chain_against_core_and_disk(run)
    else:
        run.missing.add("fio")
    if not run.is_short:
        against_plain_compilation(run)
