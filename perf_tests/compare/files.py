"""`larder convert` against rechunker, and decoding against xarray."""

import importlib
import importlib.util
import os
import shutil
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .results import Run, Word, output_of, require, timed
from .stores import empty

LIMIT = 256 * 2**20

# rechunker needs an older zarr-python, and so a Python of its own. Its limit is for each thread.
RECHUNKER = """
import sys, time, dask, rechunker, zarr
source, target, between, limit, threads, *chunks = sys.argv[1:]
start = time.perf_counter()
plain = {"compressor": None}
plan = rechunker.rechunk(
    zarr.open(source), tuple(map(int, chunks)), int(limit) // int(threads), target,
    temp_store=between, target_options=plain, temp_options=plain)
with dask.config.set(scheduler="threads", num_workers=int(threads)):
    plan.execute()
print(time.perf_counter() - start)
"""


def field(step: int, side: int) -> Any:
    noise = np.random.default_rng(step).standard_normal((side, side), "f4")
    return np.sin(np.add.outer(np.arange(side), np.arange(side) + step, dtype="f4") / 50) + noise


def against_rechunker(run: Run, python: str | None) -> None:
    zarr = importlib.import_module("zarr")
    side = 32 if run.is_short else 1024
    series = (side, 16, 64)
    source, out = run.scratch / "slices.zarr", run.scratch / "out"
    slices = zarr.create_array(
        source,
        shape=(side,) * 3,
        chunks=(1, side, side),
        dtype="f4",
        zarr_format=2,
        compressors=importlib.import_module("numcodecs").Blosc(),
    )
    for step in range(side):
        slices[step] = field(step, side)
    probe = np.s_[:, side // 2 - 3 : side // 2 + 3, -70:]
    expected = slices[probe]

    def checked(seconds: float) -> float:
        require(np.array_equal(zarr.open_array(out / "series.zarr")[probe], expected), "rechunk")
        return seconds

    def by_larder() -> float:
        words: list[Word] = ["time", "-o", "resident", "-f", "%M", run.larder, "convert", source]
        words += ["series.zarr", "--page-shape", ",".join(map(str, series))]
        seconds = timed(partial(output_of, words, {"LARDER_LIMIT_HOST": str(LIMIT)}, empty(out)))
        run.figures["rechunk/4GiB|resident_MiB"] = int((out / "resident").read_text()) / 1024
        return checked(seconds)

    def by_rechunker(flush: bool) -> float:
        words: list[Word] = [str(python), "-c", RECHUNKER, source, "series.zarr", "between.zarr"]
        words += [LIMIT, run.machine["cores"], *series]
        seconds = float(output_of(words, folder=empty(out)))
        shutil.rmtree(out / "between.zarr", ignore_errors=True)
        return checked(seconds + (timed(os.sync) if flush else 0))

    peers = {
        "rechunker and sync": partial(by_rechunker, True),
        "rechunker, unflushed": partial(by_rechunker, False),
    }
    run.compare("rechunk/4GiB", by_larder, peers if python else {}, rounds=3)


def against_xarray(run: Run, path: Path, version: str, encoding: dict[str, Any]) -> None:
    larder, xarray = (importlib.import_module(name) for name in ("larder", "xarray"))
    side = 32 if run.is_short else 512
    values = np.stack([field(step, side) for step in range(side // 4)])
    values[values > 3] = np.nan
    packing = {"dtype": "i2", "scale_factor": 0.001, "add_offset": 1.0, "_FillValue": -32767}
    dataset = xarray.Dataset({"t": (("time", "y", "x"), values)})
    dataset.to_netcdf(path, format=version, encoding={"t": packing | encoding})
    found: dict[str, Any] = {}

    def by_larder() -> None:
        found["larder"] = larder.open_file(path, "t", decode=True)[...]

    def by_xarray() -> None:
        with xarray.open_dataset(path, engine="netcdf4") as opened:
            found["xarray"] = opened.t.values

    case = f"decode/{path.stem}"
    run.compare(case, partial(timed, by_larder), {"xarray": partial(timed, by_xarray)})
    require(np.array_equal(found["larder"], found["xarray"], equal_nan=True), case)


def compare_files(run: Run) -> None:
    lacking = {name for name in ("zarr", "xarray", "netCDF4") if not importlib.util.find_spec(name)}
    if not run.import_package() or lacking or not shutil.which("time"):
        run.missing |= lacking
        return
    for name, version, encoding in (
        ("classic", "NETCDF3_64BIT", {}),
        ("netcdf4", "NETCDF4", {}),
        ("deflated", "NETCDF4", {"zlib": True, "complevel": 1}),
    ):
        against_xarray(run, run.scratch / f"{name}.nc", version, encoding)
    python = os.environ.get("LARDER_DEV_RECHUNKER_PYTHON")
    if not python:
        run.missing.add("rechunker")
    against_rechunker(run, python)
