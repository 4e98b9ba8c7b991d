"""Prints a line of flags and a file for each unit of a build that may hold device code.

usage: device_units.py BUILD-FOLDER
"""

import json
import re
import shlex
import sys
from pathlib import Path

# Those of a build without a GPU alone, the manual's, and the kernels with checks of their own.
LEFT_OUT = re.compile(r"larder_(device_tests|manual\w*|\w+_alone)\.dir|unity_backend")


def main() -> None:
    for unit in json.loads(Path(sys.argv[1], "compile_commands.json").read_text()):
        if "-DKOKKOS_DEPENDENCE" in unit["command"] and not LEFT_OUT.search(unit["command"]):
            flags = re.findall(r" (-[DI]\S+|-isystem \S+)", unit["command"])
            print(*flags, shlex.quote(unit["file"]))


if __name__ == "__main__":
    main()
