"""Streams to and from a SeaweedFS server on loopback, against rclone with as many connections."""

import itertools
import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np

from .results import Run, Word, output_of, require, timed

CONNECTIONS = 16
COLUMNS = 16
PAGE_ROWS = 2**20 // 8 // COLUMNS


def rclone_variables(variables: dict[str, str], scratch: Path) -> dict[str, str]:
    settings = {
        "TYPE": "s3",
        "PROVIDER": "SeaweedFS",
        "ENDPOINT": variables["AWS_ENDPOINT_URL"],
        "ACCESS_KEY_ID": variables["AWS_ACCESS_KEY_ID"],
        "SECRET_ACCESS_KEY": variables["AWS_SECRET_ACCESS_KEY"],
        "NO_CHECK_BUCKET": "true",
        "NO_HEAD": "true",
    }
    own = {f"RCLONE_CONFIG_LOCAL_{name}": value for name, value in settings.items()}
    return variables | own | {"RCLONE_CONFIG": str(scratch / "rclone.conf")}


def compare_with_rclone(run: Run, variables: dict[str, str]) -> None:
    pages = 8 if run.is_short else 512
    values = np.random.default_rng(1).integers(0, 2**26, (pages * PAGE_ROWS, COLUMNS)).astype(float)
    np.save(run.scratch / "x.npy", values)
    paging = f"--page-shape={PAGE_ROWS},{COLUMNS}"
    output_of([run.larder, "convert", "x.npy", "x.zarr", paging], folder=run.scratch)
    variables = variables | {"LARDER_S3_CONNECTIONS": str(CONNECTIONS), "LARDER_NODE_CACHE": "off"}
    rclone: list[Word] = [
        "rclone",
        f"--transfers={CONNECTIONS}",
        f"--checkers={CONNECTIONS}",
        "--use-server-modtime",
        "--exclude=/.larder/**",
    ]
    theirs = rclone_variables(variables, run.scratch)
    numbers = itertools.count()

    def put_by_larder() -> float:
        words: list[Word] = [
            run.larder,
            "convert",
            "x.npy",
            f"s3://larder/{next(numbers)}.zarr",
            paging,
        ]
        return timed(lambda: output_of(words, variables, run.scratch))

    def put_by_rclone() -> float:
        words = [*rclone, "copy", "--no-check-dest", "x.zarr", f"local:larder/{next(numbers)}.zarr"]
        return timed(lambda: output_of(words, theirs, run.scratch))

    put_by_larder()
    run.compare("s3/write", put_by_larder, {"rclone": put_by_rclone}, rounds=5)
    checksums = sorted(
        output_of([*rclone, "hashsum", "crc32", "x.zarr"], theirs, run.scratch).splitlines()
    )

    # Like Larder, it checks each object's bytes and keeps none.
    def get_by_rclone() -> float:
        said: list[str] = []
        words = [*rclone, "hashsum", "crc32", "--download", "local:larder/0.zarr"]
        seconds = timed(lambda: said.extend(output_of(words, theirs).splitlines()))
        require(sorted(said) == checksums, "s3/read")
        return seconds

    def get_by_larder(cache: str, is_cold: bool) -> float:
        if is_cold:
            shutil.rmtree(run.scratch / "cache", ignore_errors=True)
        said: list[str] = []
        words: list[Word] = [
            run.build / "perf_tests/larder_benchmarks",
            "--remote=s3://larder/0.zarr",
        ]
        words += ["--benchmark_filter=^remote/", "--benchmark_format=json"]
        seconds = timed(
            lambda: said.append(
                output_of(words, variables | {"LARDER_NODE_CACHE": cache}, run.scratch)
            )
        )
        require(
            json.loads(said[0])["benchmarks"][0]["remainder"]
            == values.astype(np.int64).sum() % 1_000_003,
            "s3/read",
        )
        return seconds

    for case, cache, is_cold in (
        ("read", "off", True),
        ("read_filling_the_cache", "cache", True),
        ("read_again", "cache", False),
    ):
        run.compare(f"s3/{case}", partial(get_by_larder, cache, is_cold), {"rclone": get_by_rclone})
        run.figures[f"s3/{case}|MiB/s"] = pages / run.rows[-1].larder_seconds


def compare_buckets(run: Run) -> None:
    lacking = {name for name in ("weed", "rclone") if not shutil.which(name)}
    if lacking or not [*run.build.glob("src/*larder_s3.*")]:
        run.missing |= lacking or {"S3"}
        return
    sys.path.append(str(Path(__file__).parents[2] / "unit_tests/s3"))
    from seaweed import Seaweed

    with Seaweed(run.scratch) as server:
        compare_with_rclone(run, server.variables(run.scratch))
