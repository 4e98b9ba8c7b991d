"""Measures the `larder` command on a program that knows nothing of Larder.

usage: unedited.py BUILD-FOLDER [step | replay | overhead [PROGRAM ARGUMENT...]]

Build the target larder_tests first. Each side of a ratio runs in turn with the other.
"""

import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

KIB, MIB = 2**10, 2**20


def seconds_of(words):
    start = time.perf_counter()
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def step(larder, plain):
    """A step with three temporaries over the same step on preallocated Views."""
    ways = {
        "stock": [plain],
        "--pool": [larder, "run", "--quiet", "--pool", plain],
        "Larder::autopool": [f"{plain}_autopool"],
    }
    for size in (8 * KIB, MIB, 16 * MIB, 256 * MIB):
        for name, words in ways.items():
            ratio = subprocess.check_output([*words, "time", str(size)], text=True).strip()
            print(f"step, {size // KIB} KiB, {name}: {ratio}", flush=True)


def overhead(larder, program, rounds=21):
    """The time under `larder run` over the time alone, start-up included."""
    sides = [program, [larder, "run", "--quiet", "--", *program]]
    pairs = []
    for turn in range(rounds):
        order = 1 if turn % 2 == 0 else -1
        pairs.append([seconds_of(words) for words in sides[::order]][::order])
    low, middle, high = statistics.quantiles(watched / alone for alone, watched in pairs)
    alone = statistics.median(alone for alone, _ in pairs)
    print(f"overhead on {alone:.3f} s: {middle:.3f}, quartiles {low:.3f} and {high:.3f}")


def record(kind, key=0, size=0):
    label = b"solver/temporary %7d" % (key % 100)
    fixed = struct.pack("<IBBHQQQQ4H", 72, kind, 1, 0, 0, key, 0, size, len(label), 0, 0, 0)
    return fixed + label


def write_churn(path, live, events):
    """Replaces one of `live` blocks of 256 B to 16 MiB at a time."""
    chance = random.Random(1)

    def allocation(key):
        return record(1, key, int(2 ** chance.uniform(8, 24)))

    keys = (chance.randrange(live) for _ in range(500_000))
    million = b"".join(record(2, key) + allocation(key) for key in keys)
    with path.open("wb") as out:
        out.write(b"LARDERTR" + struct.pack("<II", 1, 0) + b"".join(map(allocation, range(live))))
        out.writelines([million] * (events // 10**6))
        out.write(record(255))


def replay(larder):
    """Events a second, beside the time that merely reading the trace takes, and peak memory."""
    for live, events in ((1000, 10**6), (1000, 10**7), (100_000, 10**7)):
        with tempfile.TemporaryDirectory() as folder:
            trace = Path(folder, "churn")
            write_churn(trace, live, events)
            words = [larder, "replay", trace]
            pairs = [(seconds_of(words), seconds_of(["cat", trace])) for _ in range(7)]
            rate = events / statistics.median(ours for ours, _ in pairs) / 1e6
            ratio = statistics.median(ours / reading for ours, reading in pairs)
            print(
                f"replay, {live} live, {events} events: {rate:.1f} million a second, "
                f"{ratio:.1f} times cat, {peak_kib(words) / KIB:.1f} MiB",
                flush=True,
            )


def peak_kib(words):
    """Sampled, since the system's own figure for a child starts at its parent's."""
    peak = 0
    with subprocess.Popen(words, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM"):
                    peak = int(line.split()[1])
            time.sleep(0.005)
    return peak


def main(build, case=None, *program):
    os.environ.setdefault("OMP_PROC_BIND", "false")
    larder, plain = Path(build, "bin/larder"), Path(build, "unit_tests/tool/larder_plain")
    if case in (None, "step"):
        step(larder, plain)
    if case in (None, "overhead"):
        overhead(larder, list(program) or [plain, "solve", "100000", "1000"])
    if case in (None, "replay"):
        replay(larder)


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[2:3] not in ([], ["step"], ["replay"], ["overhead"]):
        sys.exit(__doc__)
    main(*sys.argv[1:])
