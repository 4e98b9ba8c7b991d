"""Says what a run of CTest skipped, and why, which CTest itself does not show.

usage: list_skips.py CTEST-LOG
"""

import re
import sys
from collections import Counter
from pathlib import Path

# GoogleTest gives the reason on a line of its own; unittest gives it after the test, with -v.
REASON = re.compile(r": Skipped\n(.+)|\bskipped ['\"](.+)['\"]$", re.MULTILINE)
COUNT = re.compile(r"^(?:OK|FAILED) \(.*skipped=(\d+)", re.MULTILINE)

log = Path(sys.argv[1]).read_text(errors="replace")
parts = re.split(r"^\d+/\d+ Test: (.+)$", log, flags=re.MULTILINE)
for test, output in zip(parts[1::2], parts[2::2], strict=True):
    reasons = Counter(first or second for first, second in REASON.findall(output))
    if not reasons:
        reasons["its log has no reason"] = sum(map(int, COUNT.findall(output)))
    for reason, count in (+reasons).items():
        print(f"{test} skipped {count}: {reason}")
