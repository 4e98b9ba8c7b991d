"""A `dir` home against fio, zarr-python and TensorStore, and `larder convert` as it scales."""

import importlib.util
import json
import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .results import Run, Word, output_of, require, timed

THREADS = 8
PAGE = 2**20 // 8
DURABLE = ("--rw=write", "--create_on_open=1", "--fsync_on_close=1")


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


def fio(folder: Path, pages: int, *options: str) -> float:
    files = [f"--numjobs={THREADS}", f"--nrfiles={pages // THREADS}", "--filesize=1M", "--bs=1M"]
    manner = ["--file_service_type=sequential", "--fallocate=none", "--thread", "--group_reporting"]
    said = output_of(
        [
            "fio",
            "--name=f",
            f"--directory={folder}",
            "--output-format=json",
            *files,
            *manner,
            *options,
        ]
    )
    job = json.loads(said[said.index("{") :])["jobs"][0]
    return float(max(job["read"]["runtime"], job["write"]["runtime"], 1)) / 1000


class Home:
    def __init__(self, folder: Path, pages: int) -> None:
        self.larder = importlib.import_module("larder")
        self.folder = folder
        self.pages = pages
        self.values = np.random.default_rng(1).random(pages * PAGE)

    def write(self) -> float:
        def work() -> None:
            with self.larder.Store(self.folder).create(
                "a", self.values.shape, page_shape=PAGE
            ) as array:
                array[:] = self.values

        empty(self.folder)
        return timed(work)

    def stream(self) -> float:
        evict(self.folder)
        array = self.larder.Store(self.folder).open("a")
        step = 24 * PAGE
        found: list[Any] = []
        seconds = timed(
            lambda: found.extend(
                array[at : at + step][:: PAGE // 2].copy()
                for at in range(0, self.values.size, step)
            )
        )
        require(np.array_equal(np.concatenate(found), self.values[:: PAGE // 2]), "dir/cold_read")
        return seconds

    def read(self, opener: Callable[[Path], Any]) -> float:
        found: list[Any] = []
        seconds = timed(lambda: found.append(np.asarray(opener(self.folder / "a")[...])))
        require(np.array_equal(found[0], self.values), "a read of the dir home")
        return seconds


def against_fio(run: Run, home: Home, folder: Path) -> None:
    run.compare(
        "dir/durable_write", home.write, {"fio": lambda: fio(empty(folder), home.pages, *DURABLE)}
    )
    run.compare(
        "dir/cold_read",
        home.stream,
        {"fio": partial(fio, folder, home.pages, "--rw=read", "--invalidate=1")},
    )


def against_library(
    run: Run, name: str, home: Home, folder: Path, opener: Callable[[Path], Any]
) -> None:
    def write(flush: bool) -> float:
        shutil.copy(home.folder / "a/zarr.json", empty(folder))
        seconds = timed(lambda: opener(folder).__setitem__(..., home.values))
        seconds += timed(os.sync) if flush else 0
        require(np.array_equal(home.larder.open_file(folder)[...], home.values), f"{name}'s write")
        return seconds

    home.write()
    run.compare(
        "dir/cached_read",
        partial(home.read, home.larder.open_file),
        {name: partial(home.read, opener)},
    )
    writers = {
        f"{name} and sync": partial(write, True),
        f"{name}, unflushed": partial(write, False),
    }
    run.compare("dir/durable_write", home.write, writers, rounds=5)


def strided_writes(run: Run, folder: Path) -> None:
    """`a[::2] = 2.0` over values that are stored, with the same chunks and codecs on both sides."""
    larder, zarr = importlib.import_module("larder"), importlib.import_module("zarr")
    values = np.random.default_rng(1).random(2_000_000)
    expected = values.copy()
    expected[::2] = 2.0

    def write(array: Any, flush: Callable[[], object], counts_flush: bool = False) -> float:
        array[:] = values
        flush()
        seconds = timed(lambda: array.__setitem__(slice(None, None, 2), 2.0))
        flushing = timed(flush)
        require(np.array_equal(array[:], expected), "a strided write")
        return seconds + flushing if counts_flush else seconds

    ours = larder.Store("ram").create("a", values.shape, page_shape=PAGE)
    theirs = zarr.create_array({}, shape=values.shape, dtype="f8", chunks=(PAGE,), compressors=None)
    run.compare(
        "strided_write/ram",
        partial(write, ours, ours.sync),
        {"zarr-python": partial(write, theirs, lambda: None)},
    )
    store = larder.Store(empty(folder))
    ours = store.create("ours", values.shape, page_shape=PAGE)
    store.create("theirs", values.shape, page_shape=PAGE).close()
    theirs = open_zarr(folder / "theirs")

    def flush_theirs() -> None:
        for path in (*(folder / "theirs").glob("[0-9]*"), folder / "theirs"):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)

    for case, is_durable in (("dir_before_sync", False), ("dir_durable", True)):
        run.compare(
            f"strided_write/{case}",
            partial(write, ours, ours.sync, is_durable),
            {"zarr-python": partial(write, theirs, flush_theirs, is_durable)},
            rounds=15,
        )


def open_zarr(path: Path) -> Any:
    return importlib.import_module("zarr").open_array(path)


def open_tensorstore(path: Path) -> Any:
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(path)}}
    return importlib.import_module("tensorstore").open(spec).result()


def convert(run: Run, folder: Path, mebibytes: int) -> float:
    """From .npy to .zarr and back. It notes the most memory that was resident."""
    rows = np.lib.format.open_memmap(empty(folder) / "a.npy", "w+", "f8", (mebibytes, PAGE))
    np.add.outer(np.arange(mebibytes), np.random.default_rng(1).random(PAGE), out=rows)
    rows.flush()
    seconds, figure = 0.0, f"convert/{mebibytes}MiB|resident_MiB"
    for source, target in (("a.npy", "b.zarr"), ("b.zarr", "c.npy")):
        words: list[Word] = [
            "time",
            "-o",
            "resident",
            "-f",
            "%M",
            run.larder,
            "convert",
            source,
            target,
        ]
        seconds += timed(partial(output_of, words, folder=folder))
        run.figures[figure] = max(
            run.figures.get(figure, 0), int((folder / "resident").read_text()) / 1024
        )
    require(np.array_equal(np.load(folder / "c.npy", mmap_mode="r"), rows), "convert")
    return seconds


def compare_stores(run: Run) -> None:
    if not run.import_package():
        return
    home, folder = Home(run.scratch / "home", 8 if run.is_short else 512), run.scratch / "peer"
    run.missing |= {name for name in ("fio", "time") if not shutil.which(name)}
    if "fio" not in run.missing:
        against_fio(run, home, folder)
    for name, module, opener in (
        ("zarr-python", "zarr", open_zarr),
        ("TensorStore", "tensorstore", open_tensorstore),
    ):
        if importlib.util.find_spec(module):
            against_library(run, name, home, folder, opener)
        else:
            run.missing.add(name)
    if "zarr-python" not in run.missing:
        strided_writes(run, folder)
    if "time" not in run.missing:
        small, large = (partial(convert, run, folder, home.pages // 4 * times) for times in (1, 10))
        run.compare("convert/tenfold", large, {"itself on a tenth": small}, rounds=3)
