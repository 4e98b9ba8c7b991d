"""Times a `dir` home against fio, zarr-python and TensorStore, and `larder convert` as it scales.

usage: stores.py LARDER-PROGRAM FOLDER

It needs the Python package on the path, and names the peers that are missing.
"""

import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import larder
import numpy as np

MIB = 2**20
PAGES = 512
THREADS = 8
ROUNDS = 7
PAGE = MIB // 8
VALUES = np.random.default_rng(1).random(PAGES * PAGE)

Job = Callable[[], float]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare(title: str, ours: Job, theirs: Job) -> None:
    """Runs the two in turn, and prints the median of their speeds' ratio."""
    pairs = [(theirs(), ours()) for _ in range(ROUNDS)]
    ratios = sorted(peer / own for peer, own in pairs)
    speed = PAGES / statistics.median(own for _, own in pairs)
    spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
    print(f"{title:54} {statistics.median(ratios):5.2f} ({spread}); {speed:.0f} MiB/s")


def empty(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.sync()
    return folder


def evict(folder: Path) -> None:
    for path in folder.rglob("*"):
        descriptor = os.open(path, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)


def fio(folder: Path, *options: str) -> float:
    files = [f"--numjobs={THREADS}", f"--nrfiles={PAGES // THREADS}", "--filesize=1M", "--bs=1M"]
    manner = ["--file_service_type=sequential", "--fallocate=none", "--thread", "--group_reporting"]
    command = ["fio", "--name=f", f"--directory={folder}", "--output-format=json", *files, *manner]
    said = subprocess.run([*command, *options], capture_output=True, check=True).stdout
    job = json.loads(said[said.index(b"{") :])["jobs"][0]
    return float(max(job["read"]["runtime"], job["write"]["runtime"])) / 1000


class Home:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def write(self) -> float:
        def work() -> None:
            with larder.Store(self.folder).create("a", VALUES.shape, page_shape=PAGE) as array:
                array[:] = VALUES

        empty(self.folder)
        return timed(work)

    def stream(self) -> float:
        evict(self.folder)
        array = larder.Store(self.folder).open("a")
        step = 24 * PAGE
        return timed(lambda: [array[at : at + step][0] for at in range(0, VALUES.size, step)])

    def read(self, reader: Callable[[Path], Any]) -> float:
        found: list[Any] = []
        seconds = timed(lambda: found.append(reader(self.folder / "a")))
        np.testing.assert_array_equal(found[0], VALUES)
        return seconds


def against_fio(home: Home, folder: Path) -> None:
    durable = ("--rw=write", "--create_on_open=1", "--fsync_on_close=1")
    compare("durable write, over fio", home.write, lambda: fio(empty(folder), *durable))
    compare("cold read, over fio", home.stream, lambda: fio(folder, "--rw=read", "--invalidate=1"))
    for engine in ("psync", "io_uring"):
        against_direct(folder, durable, (f"--ioengine={engine}", "--direct=1", "--iodepth=8"))


def against_direct(folder: Path, durable: tuple[str, ...], direct: tuple[str, ...]) -> None:
    """Whether Larder is right to go through the system's cache."""
    compare(
        f"fio's write, buffered over direct {direct[0]}",
        lambda: fio(empty(folder), *durable),
        lambda: fio(empty(folder), *durable, *direct),
    )
    compare(
        f"fio's read, buffered over direct {direct[0]}",
        lambda: fio(folder, "--rw=read", "--invalidate=1"),
        lambda: fio(folder, "--rw=read", *direct),
    )


def against_library(name: str, home: Home, folder: Path, opener: Callable[[Path], Any]) -> None:
    def write(flush: bool) -> float:
        shutil.copy(home.folder / "a/zarr.json", empty(folder))
        return timed(lambda: (opener(folder).__setitem__(..., VALUES), flush and os.sync()))

    home.write()
    compare(
        f"cached read, over {name}",
        lambda: home.read(lambda path: larder.open_file(path)[...]),
        lambda: home.read(lambda path: np.asarray(opener(path)[...])),
    )
    compare(f"durable write, over {name} and sync", home.write, lambda: write(flush=True))
    compare(f"durable write, over {name} as it is", home.write, lambda: write(flush=False))


def open_zarr(path: Path) -> Any:
    return importlib.import_module("zarr").open_array(path)


def open_tensorstore(path: Path) -> Any:
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    return importlib.import_module("tensorstore").open(spec).result()


def convert(program: str, folder: Path, mebibytes: int) -> tuple[float, int]:
    """Returns the seconds, and the most resident KiB, of .npy to .zarr and back."""
    np.lib.format.open_memmap(empty(folder) / "a.npy", "w+", "f8", (mebibytes, PAGE))
    seconds, resident = 0.0, 0
    for source, target in (("a.npy", "b.zarr"), ("b.zarr", "c.npy")):
        command = ["time", "-f", "%e %M", program, "convert", source, target]
        said = subprocess.run(command, cwd=folder, capture_output=True, check=True).stderr.split()
        seconds, resident = seconds + float(said[0]), max(resident, int(said[1]))
    return seconds, resident


def main(program: str, scratch: Path) -> None:
    home = Home(scratch / "home")
    if shutil.which("fio"):
        against_fio(home, scratch / "peer")
    else:
        print("fio is not installed")
    for name, opener in (("zarr", open_zarr), ("tensorstore", open_tensorstore)):
        if importlib.util.find_spec(name):
            against_library(name, home, scratch / "peer", opener)
        else:
            print(f"{name} is not installed")
    runs = [[convert(program, scratch / "peer", size) for size in (128, 1280)] for _ in range(3)]
    growth = statistics.median(large[0] / small[0] for small, large in runs)
    memory = " and ".join(f"{max(run[size][1] for run in runs) // 1024} MiB" for size in (0, 1))
    print(f"convert at ten times the size: {growth:.1f} times the time, in {memory}")
    shutil.rmtree(scratch / "home")
    shutil.rmtree(scratch / "peer")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), Path(sys.argv[2]))
