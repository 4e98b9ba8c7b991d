"""Runs the benchmarks that are written in C++ and Fortran."""

import ctypes.util
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from .results import Disagreement, Row, Run, Word, output_of

# Each malloc is told to keep what is freed and to ask for huge pages, as Larder's pool does. The
# room for thread-local storage lets jemalloc be loaded late.
LIKE_A_POOL = {
    "GLIBC_TUNABLES": f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={2**40}:"
    "glibc.malloc.hugetlb=1:glibc.rtld.optional_static_tls=8192",
    "MIMALLOC_ALLOW_DECOMMIT": "0",
    "MIMALLOC_PAGE_RESET": "0",
    "MIMALLOC_LARGE_OS_PAGES": "1",
    "MALLOC_CONF": "oversize_threshold:0,dirty_decay_ms:-1,muzzy_decay_ms:-1,thp:always",
}
LAUNCHING = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMP_NUM_THREADS": "1",
}
OWN_KEYS = {
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "real_time",
    "cpu_time",
    "larder_s",
}


def read_output(run: Run, text: str) -> list[Row]:
    """Returns the rows, and notes the rest in `run`."""
    if not text.strip():
        return []
    document = json.loads(text)
    context = document["context"]
    run.machine |= {
        key: str(context[key]) for key in ("execution_space", "kokkos") if key in context
    }
    run.missing |= set(filter(None, context.get("missing_peers", "").split(",")))
    rows = []
    for found in document["benchmarks"]:
        case = found["name"].partition("/iterations:")[0]
        if found.get("error_occurred"):
            raise Disagreement(f"{case}: {found['error_message']}")
        for key, value in found.items():
            peer, _, part = key.partition("|")
            if part == "ratio":
                low, high, seconds = (found[f"{peer}|{each}"] for each in ("low", "high", "s"))
                rows.append(Row(case, peer, value, low, high, found["larder_s"], seconds))
            elif not part and key not in OWN_KEYS and not isinstance(value, str):
                run.figures.setdefault(f"{case}|{key}", value)
    return rows


def benchmark(
    run: Run, program: Sequence[Word], options: Sequence[str], variables: Mapping[str, str]
) -> list[Row]:
    words = [*program, *(["--short"] if run.is_short else []), *options, "--benchmark_format=json"]
    return read_output(run, output_of(words, variables))


def record_traces(run: Run) -> list[Path]:
    """Of the user's programs, or else of two examples."""
    examples = run.build / "examples"
    own = [
        [str(examples / "larder_demo"), "--size", "4MiB"],
        [str(examples / "larder_gray_scott"), "run", "20", "16"],
    ]
    traces = []
    for words in run.programs or [each for each in own if Path(each[0]).exists()]:
        traces.append(run.scratch / f"{Path(words[0]).name}.trace")
        command: list[Word] = [run.larder, "run", "--quiet", "--trace", traces[-1], "--", *words]
        output_of(command, folder=None if run.programs else run.scratch)
        if not traces[-1].exists():
            raise RuntimeError(f"{words[0]} left no trace: it never initialized Kokkos")
    return traces


def in_one_process(run: Run, options: Sequence[str]) -> None:
    """Stock Views are timed again under each malloc, unless `options` choose the benchmarks."""
    program = [run.build / "perf_tests/larder_benchmarks"]
    traces = [f"--trace={trace}" for trace in record_traces(run)]
    run.rows += benchmark(run, program, [*traces, *options], LIKE_A_POOL)
    if run.machine.get("execution_space") not in ("OpenMP", "Serial", "Threads") or options:
        return
    mallocs = {"glibc as it comes": {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"}}
    for name in ("mimalloc", "jemalloc"):
        if library := ctypes.util.find_library(name):
            mallocs[name] = LIKE_A_POOL | {"LD_PRELOAD": library}
    for name, variables in mallocs.items():
        rows = benchmark(run, program, ["--benchmark_filter=^view/|^time_step/device/"], variables)
        run.rows += [
            replace(row, peer=f"stock on {name}") for row in rows if row.peer == "stock Kokkos"
        ]


def on_ranks(run: Run) -> None:
    program = run.build / "perf_tests/larder_rank_benchmarks"
    if not program.exists() or not shutil.which("mpiexec"):
        run.missing.add("MPI")
        return
    run.rows += benchmark(run, ["mpiexec", "-n", 2, program], [], LAUNCHING)


def from_fortran(run: Run) -> None:
    program = run.build / "perf_tests/larder_fortran_benchmarks"
    if not program.exists():
        run.missing.add("a Fortran compiler")
        return
    run.rows += benchmark(run, [program], [], LIKE_A_POOL)
