"""The project's targets, each against the worst result that it covers."""

import re
from dataclasses import dataclass

from .results import Run

SPEED_0_9 = 1 / 0.9
GPU_POOLS = r"\|(cudaMallocAsync|Umpire|RMM.*)"


@dataclass(frozen=True)
class Target:
    """`pattern` matches `case|peer` or `case|figure`, and no such value may exceed `most`."""

    text: str
    pattern: str
    most: float
    on: str = "any"


TARGETS = (
    Target("a step with temporaries of 1 MiB and up", r"time_step/.*MiB\|preallocated", 1.05),
    Target("a View's creation, against the best peer", r"view/.*", 1, "CPU"),
    Target(
        "the pool alone, against GPU pools",
        r"allocation/(one_size/.*|churn)/pool" + GPU_POOLS,
        0.5,
        "GPU",
    ),
    Target(
        "with the ledger, against GPU pools",
        r"allocation/(one_size/.*|churn)/space" + GPU_POOLS,
        1,
        "GPU",
    ),
    Target("a View of 8 KiB, against the stock space", r"view/8KiB\|stock Kokkos", 0.9, "CPU"),
    Target(
        "the public space, against Umpire and YAKL",
        r"allocation/(?!many).*/space\|(Umpire|YAKL)",
        1,
        "CPU",
    ),
    Target("growing a View, against Kokkos::resize", r"resize/.*\|Kokkos::resize", 0.2),
    Target("its peak over its final size", r"resize/.*\|peak_over_final", 1.05),
    Target("call sites' overhead, over heaptrack's", r"call_sites/sampled/.*\|overhead.*", 0.5),
    Target("findings on ten times the trace", r"findings/trace\|.*", 11),
    Target("100 times the live blocks", r"allocation/many_blocks/.*", 1.5),
    Target("all cores busy", r"allocation/all_cores/.*\|itself.*", 1.5),
    Target("reserved over live", r"footprint/.*", 1.25),
    Target("the ledger's nanoseconds a View", r"ledger/entry\|ns", 100),
    Target("the ledger's bytes a View", r"ledger/.*\|bytes_each", 200),
    Target("a million Views or labels", r"ledger/.*\|itself.*", 1.1),
    Target("the page of ten million events, MB", r"ledger/.*\|page_MB", 5),
    Target("a program under the plug-in", r"tracking/(?!tiny).*\|none", 1.01),
    Target("an unedited step under --pool", r"unedited/.*MiB\|.*", 1.1, "CPU"),
    Target("replay, nanoseconds an event", r"replay/.*\|ns_an_event", 200),
    Target("a cached file, against pread", r"cached_file/(64KiB|256KiB|1MiB)\|pread", 1, "CPU"),
    Target("a cached file, against mmap", r"cached_file.*/(64KiB|256KiB|1MiB)\|mmap", 1.1, "CPU"),
    Target("the same in pages of 4 KiB", r"cached_file.*/4KiB\|mmap", 2, "CPU"),
    Target(
        "the RAM tier from 64 KiB pages up",
        r"ram_tier/(64KiB|256KiB|1MiB)\|pinned copy",
        1 / 0.95,
        "GPU",
    ),
    Target("the RAM tier at 4 KiB pages", r"ram_tier/4KiB\|pinned copy", 1 / 0.8, "GPU"),
    Target("a fault of 4 KiB, microseconds", r"fault/mailbox/4KiB\|us", 10, "GPU"),
    Target("a fault of 256 KiB, microseconds", r"fault/mailbox/256KiB\|us", 35, "GPU"),
    Target("resident update and k-means", r"paging/(update|k_means)/ram/x0.5\|in core", 1.05),
    Target("a resident stencil", r"paging/stencil/ram/x0.5\|in core", 1.1),
    Target(
        "eight times the cache",
        r"paging/(update|stencil|k_means)/ram/x8\|(double buffering|one buffer)",
        SPEED_0_9,
    ),
    Target("loads a stencil sweep", r"paging/stencil/ram/x8\|loads_per_sweep", 1.1),
    Target("resident loops", r"loops/resident/.*", 1.05),
    Target("a tiny resident loop", r"loops/tiny/.*", 1.15),
    Target("loops on eight times the cache", r"loops/x8/.*\|double buffering", 1.05),
    Target("loops from a cold disk", r"loops/cold/.*", 1.15),
    Target("a chain on eight times the cache", r"chains/x8/.*\|Kokkos.*", 1.15),
    Target("its loads over its data", r"chains/x8/.*\|loads_over_data", 1.3),
    Target("a resident chain", r"chains/resident/.*", 0.75, "CPU"),
    Target("a chain from a cold disk", r"chains/cold/.*", 1.2),
    Target("planning a chain again", r"chains/planning\|.*", 0.01),
    Target("operations on resident Views", r"operations/resident/.*", 1.1),
    Target("transposing eight times the cache", r"operations/x8/.*", 2),
    Target("random rows of a cached file", r"operations/rows/.*", 2),
    Target("random rows from a cold disk", r"operations/cold/.*", 1.25),
    Target("a packed field's share of its bytes", r"packing/capacity/(?!noise).*\|share", 0.25),
    Target("a stencil, against zfp::array3d", r"packing/stencil/.*", 0.5),
    Target("lossless packing, against c-blosc2", r"packing/lossless/.*\|c-blosc2", SPEED_0_9),
    Target("packed, against spilled to a cold disk", r"packing/beyond_ram/rounded/.*", 0.5),
    Target("data that fits, with a packed tier", r"packing/fits\|.*", 1.02),
    Target("noise, with a packed tier", r"packing/noise\|.*", 1.1),
    Target("the stall of a paged checkpoint", r"stall/paged/.*", 0.2),
    Target("the stall of an ordinary one", r"stall/ordinary\|deep_copy", 1.2),
    Target("rechunking, against rechunker", r"rechunk/.*\|rechunker.*", 0.5),
    Target("decoding, against xarray", r"decode/.*", 1),
    Target("compiling a loop", r"compiling/.*", 1.25),
    Target("beside ten times as much else", r"flat/.*", 1.5),
    Target("200,000 results", r"results/.*", 2),
    Target("ten times the data", r"scaling/.*", 11),
    Target("a snapshot", r"snapshot/.*", 0.01),
    Target("a dir home, against fio", r"dir/.*\|fio", SPEED_0_9),
    Target("a dir home, against zarr-python", r"dir/.*\|zarr-python( and sync)?", 0.5),
    Target("a dir home, against TensorStore", r"dir/.*\|TensorStore( and sync)?", 1),
    Target("a strided write, against zarr-python", r"strided_write/.*", 1),
    Target("convert at ten times the size", r"convert/tenfold\|.*", 11),
    Target("a Fortran step with temporaries", r"fortran/step/.*\|preallocated", 1.05),
    Target("allocating from Fortran, against YAKL", r"fortran/allocation/.*\|YAKL", 1),
    Target("the same, against Larder from C++", r"fortran/allocation/.*\|Larder.*", 1.25),
    Target("a Fortran loop over a pooled array", r"fortran/loop/(pointer|argument)/.*", 1.02),
    Target("the same, a pointer against an allocatable", r"fortran/loop/inline/.*", 1.02),
    Target("Gray-Scott on two ranks", r"ranks/.*", 1.15),
    Target("streaming from S3", r"s3/read(_filling_the_cache)?\|rclone", SPEED_0_9),
)


@dataclass(frozen=True)
class Verdict:
    target: str
    most: float
    outcome: str
    worst: float | None = None
    where: str = ""


def verdicts_of(run: Run) -> list[Verdict]:
    values = {f"{row.case}|{row.peer}": row.ratio for row in run.rows} | run.figures
    machine = "GPU" if run.machine.get("execution_space") in ("Cuda", "HIP", "SYCL") else "CPU"
    verdicts = []
    for target in TARGETS:
        covered = [
            (value, name) for name, value in values.items() if re.fullmatch(target.pattern, name)
        ]
        if not covered or target.on not in ("any", machine):
            verdicts.append(Verdict(target.text, target.most, "not measured"))
            continue
        worst, where = max(covered)
        outcome = "met" if worst <= target.most else "missed"
        verdicts.append(Verdict(target.text, target.most, outcome, worst, where.replace("|", ", ")))
    return verdicts
