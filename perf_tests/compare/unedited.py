"""What tracking, pooling and replay cost a program that knows nothing of Larder."""

import ctypes.util
import os
import random
import shutil
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .results import Job, Row, Run, Word, output_of, require, timed


def space_time_stack() -> str | None:
    return os.environ.get("LARDER_DEV_SPACE_TIME_STACK") or ctypes.util.find_library(
        "kp_space_time_stack"
    )


def tracking(run: Run, name: str, words: Sequence[Word], result_line: str = "") -> None:
    """The whole program under the plug-in, under no tool, and under `space-time-stack`."""
    results = set()

    def under(tool: str) -> float:
        said: list[str] = []
        variables = {"OMP_NUM_THREADS": "1"} | ({"KOKKOS_TOOLS_LIBS": tool} if tool else {})
        seconds = timed(lambda: said.extend(output_of(words, variables).splitlines()))
        results.add(tuple(line for line in said if result_line and line.startswith(result_line)))
        return seconds

    peers = {"none": partial(under, "")}
    if tool := space_time_stack():
        peers["space-time-stack"] = partial(under, tool)
    else:
        run.missing.add("space-time-stack")
    run.compare(
        f"tracking/{name}",
        partial(under, str(run.build / "src/liblarder_tool.so")),
        peers,
        rounds=11,
    )
    require(len(results) == 1, f"tracking/{name}")


def pooled_step(run: Run, plain: Path) -> None:
    """The program times itself, against its own step on preallocated Views."""
    ways: dict[str, list[Word]] = {
        "pool": [run.larder, "run", "--quiet", "--pool", plain],
        "autopool": [f"{plain}_autopool"],
    }
    for name, size in (("8KiB", 2**13), ("1MiB", 2**20), ("16MiB", 2**24), ("256MiB", 2**28))[
        : 1 if run.is_short else 4
    ]:
        for way, words in ways.items():
            low, ratio, high, own, other = map(float, output_of([*words, "time", size]).split())
            run.rows.append(
                Row(f"unedited/{way}/{name}", "preallocated", ratio, low, high, own, other)
            )


def record(kind: int, key: int = 0, size: int = 0) -> bytes:
    label = b"solver/temporary %7d" % (key % 100)
    return struct.pack("<IBBHQQQQ4H", 72, kind, 1, 0, 0, key, 0, size, len(label), 0, 0, 0) + label


def write_churn(path: Path, live: int, events: int) -> None:
    """Replaces one of `live` blocks of 256 B to 16 MiB at a time."""
    chance = random.Random(1)

    def allocation(key: int) -> bytes:
        return record(1, key, int(2 ** chance.uniform(8, 24)))

    keys = (chance.randrange(live) for _ in range(events // 20))
    tenth = b"".join(record(2, key) + allocation(key) for key in keys)
    with path.open("wb") as out:
        out.write(b"LARDERTR" + struct.pack("<II", 1, 0) + b"".join(map(allocation, range(live))))
        out.writelines([*[tenth] * 10, record(255)])


def replay(run: Run) -> None:
    events, trace = 10**4 if run.is_short else 10**7, run.scratch / "churn"
    for live in (1000,) if run.is_short else (1000, 100_000):
        write_churn(trace, live, events)
        case = f"replay/{live}_live"
        reading: list[Word] = ["dd", f"if={trace}", "of=/dev/null", "bs=128K"]
        run.compare(
            case,
            lambda: timed(lambda: output_of([run.larder, "replay", trace])),
            {"reading the trace": partial(timed, partial(output_of, reading))},
            rounds=3,
        )
        run.figures[f"{case}|ns_an_event"] = run.rows[-1].larder_seconds / events * 1e9


def call_sites(run: Run, name: str, words: Sequence[Word]) -> None:
    """What findings and their sites add to the program's time, over what heaptrack adds."""
    if not shutil.which("heaptrack"):
        run.missing.add("heaptrack")
        return

    def under(*tool: Word, sites: str = "") -> Job:
        variables = {"OMP_NUM_THREADS": "1", "LARDER_CALL_SITES": sites}
        return partial(timed, partial(output_of, [*tool, *words], variables))

    larder: list[Word] = [run.larder, "run", "--report", run.scratch / "sites.json", "--"]
    peers = {"none": under(), "heaptrack": under("heaptrack", "-o", run.scratch / "heaptrack")}
    for way, sites in (("sampled", ""), ("all", "all")):
        run.compare(f"call_sites/{way}/{name}", under(*larder, sites=sites), peers)
        alone, heaptrack = (row.peer_seconds for row in run.rows[-2:])
        share = (run.rows[-1].larder_seconds - alone) / (heaptrack - alone)
        run.figures[f"call_sites/{way}/{name}|overhead_over_heaptracks"] = share


def findings_of_a_long_trace(run: Run) -> None:
    events = 10**4 if run.is_short else 10**7
    commands: list[list[Word]] = []
    for count in (events, events // 10):
        write_churn(run.scratch / f"{count}.trace", 1000, count)
        commands.append([run.larder, "report", run.scratch / f"{count}.trace"])
    long, short = (partial(timed, partial(output_of, words)) for words in commands)
    run.compare("findings/trace", long, {"itself on a tenth": short}, rounds=5)
    resident = run.scratch / "resident"
    peaks = []
    for words in commands:
        output_of(["/usr/bin/time", "-f", "%M", "-o", resident, *words])
        peaks.append(int(resident.read_text()))
    run.figures["findings/memory|over_a_tenth"] = peaks[0] / peaks[1]


def compare_unedited(run: Run) -> None:
    plain = run.build / "unit_tests/tool/larder_plain"
    if not plain.exists():
        run.missing.add("the tests' plain program")
        return
    tracking(run, "tiny_views", [plain, "solve", 16, 100 if run.is_short else 50_000], "sum")
    tracking(run, "1MiB_views", [plain, "solve", 2**17, 5 if run.is_short else 500], "sum")
    call_sites(run, "tiny_views", [plain, "solve", 16, 100 if run.is_short else 50_000])
    for words in run.programs:
        tracking(run, Path(words[0]).name, words)
        call_sites(run, Path(words[0]).name, words)
    pooled_step(run, plain)
    replay(run)
    findings_of_a_long_trace(run)
