"""Holds a paged loop's kernel to the plain one's registers, from the output of `ptxas -v`.

usage: registers.py PLAIN-LOG PAGED-LOG
"""

import re
import sys
from pathlib import Path

MOST_EXTRA_REGISTERS = 8
KERNEL = re.compile(
    r"Function properties for (\S*gray_scott4Step\S*)\n\s*(\d+) bytes stack frame.*\n"
    r".*Used (\d+) registers"
)


def worst_in(log: str) -> tuple[int, int]:
    """The registers and the stack frame of the step's kernels."""
    found = KERNEL.findall(Path(log).read_text())
    if not found:
        sys.exit(f"{log} has no kernel of gray_scott::Step")
    return max(int(each[2]) for each in found), max(int(each[1]) for each in found)


def main() -> int:
    (plain, _), (paged, stack) = map(worst_in, sys.argv[1:3])
    print(f"registers: {plain} plain, {paged} paged, with a stack frame of {stack} bytes")
    return 0 if paged <= plain + MOST_EXTRA_REGISTERS and stack == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
