"""What the comparison has found, and how two things are timed against each other."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Job = Callable[[], float]
"""Does the work once, and returns its seconds."""
Word = str | Path | int


class Disagreement(Exception):
    """Larder and a peer did not get the same result."""


@dataclass(frozen=True)
class Row:
    """`ratio` is Larder's time over the peer's: the rounds' median, between their quartiles."""

    case: str
    peer: str
    ratio: float
    low: float
    high: float
    larder_seconds: float
    peer_seconds: float

    @property
    def work(self) -> str:
        return self.case.partition("/")[0]


@dataclass
class Run:
    build: Path
    scratch: Path
    is_short: bool
    programs: list[list[str]] = field(default_factory=list)
    """The user's own, to trace and to track."""
    machine: dict[str, str] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    """What is not a ratio of times, by `case|name`."""
    missing: set[str] = field(default_factory=set)

    @property
    def larder(self) -> Path:
        return self.build / "bin/larder"

    def import_package(self) -> bool:
        """Lets `import larder` find the package of this build, if it has one."""
        if not (self.build / "python/larder").exists():
            self.missing.add("the Python package")
            return False
        sys.path.append(str(self.build / "python"))
        return True

    def compare(self, case: str, larder: Job, peers: Mapping[str, Job], rounds: int = 7) -> None:
        """Runs each in turn, in an order that rotates, so that all see the same noise."""
        jobs = [larder, *peers.values()]
        seconds: list[list[float]] = [[] for _ in jobs]
        for first in range(1 if self.is_short else rounds):
            for turn in range(first, first + len(jobs)):
                seconds[turn % len(jobs)].append(jobs[turn % len(jobs)]())
        for peer, theirs in zip(peers, seconds[1:], strict=True):
            ratios = sorted(own / other for own, other in zip(seconds[0], theirs, strict=True))
            low, ratio, high = (ratios[((len(ratios) - 1) * each + 2) // 4] for each in (1, 2, 3))
            medians = statistics.median(seconds[0]), statistics.median(theirs)
            self.rows.append(Row(case, peer, ratio, low, high, *medians))


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def output_of(
    words: Sequence[Word], variables: Mapping[str, str] | None = None, folder: Path | None = None
) -> str:
    """Raises `RuntimeError`, with what it said, if the program fails."""
    command = [str(word) for word in words]
    environment = {**os.environ, **(variables or {})}
    result = subprocess.run(
        command, env=environment, cwd=folder, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} ended with {result.returncode}:\n{result.stderr}")
    return result.stdout


def require(agrees: object, case: str) -> None:
    if not agrees:
        raise Disagreement(f"the results of {case} differ")
