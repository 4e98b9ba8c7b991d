"""Holds kernels to what their compilers say of them.

usage: assembly.py FOLDER

FOLDER has the output of `ptxas -v` in PLAIN.log, PAGED.log, pager.log and capped.log, and a Pager's
assembly for the MI300 in pager.s.
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

MOST_EXTRA_REGISTERS = 8
MOST_PAGER_REGISTERS = 96
CAP = 64


class Kernel(NamedTuple):
    registers: int
    stack: int
    spilled: int


def worst_in(log: Path, name: str) -> Kernel:
    found = re.findall(
        rf"Function properties for _ZN6Kokkos4Impl\d+cuda_parallel_launch\S*{name}\S*\n"
        r"\s*(\d+) bytes stack frame, (\d+) bytes spill stores.*\n.*Used (\d+) registers",
        log.read_text(),
    )
    if not found:
        sys.exit(f"{log} has no kernel of {name}")
    stack, spilled, registers = (max(map(int, column)) for column in zip(*found, strict=True))
    return Kernel(registers, stack, spilled)


def flushes_of_a_hit(assembly: Path) -> int:
    """A hit is inline, and all else is called."""
    text = assembly.read_text()
    kernels = re.findall(
        r"(?ms)^_ZN6Kokkos4Impl\w*hip_parallel_launch\w*Axpy\w*:.*?^.Lfunc_end", text
    )
    if not any("atomic_cmpswap" in kernel for kernel in kernels) or "buffer_wbl2" not in text:
        sys.exit(f"{assembly} has no kernel that locks the directory, or names flushes otherwise")
    return sum(kernel.count("buffer_wbl2") for kernel in kernels)


def main() -> int:
    folder = Path(sys.argv[1])
    plain, paged = (worst_in(folder / log, "gray_scott4Step") for log in ("PLAIN.log", "PAGED.log"))
    pager, capped = (worst_in(folder / log, "Axpy") for log in ("pager.log", "capped.log"))
    flushes = flushes_of_a_hit(folder / "pager.s")
    print(f"a loop: {plain} plain, {paged} paged")
    print(f"a Pager: {pager}, and {capped} under a cap; a hit flushes L2 {flushes} times")
    loop_is_light = paged.registers <= plain.registers + MOST_EXTRA_REGISTERS and paged.stack == 0
    pager_is_light = pager.registers <= MOST_PAGER_REGISTERS and capped.registers <= CAP
    return 0 if loop_is_light and pager_is_light and capped.spilled == flushes == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
