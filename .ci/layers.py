"""Checks the rules of docs/architecture.md: who may include whom, and who may name a vendor."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
PARTS = ("core", "ledger", "pool", "store", "array", "backend", "spaces", "paged")
WITHOUT_KOKKOS = (*PARTS[: PARTS.index("backend")], "cli", "python")
# What each front end may use besides itself.
FRONT_ENDS = {
    "cli": (*PARTS[: PARTS.index("backend")], "tool", "check"),
    "python": PARTS[: PARTS.index("backend")],
    "tool": PARTS[: PARTS.index("paged")],
    "mpi": PARTS,
    "check": PARTS,
    "c": PARTS,
}
PUBLIC_INCLUDES = ("larder/", "Kokkos", "dlpack/dlpack.h")
VENDOR = re.compile(r"KOKKOS_ENABLE_(CUDA|HIP|SYCL)|\b(cuda|hip)[A-Z]\w+\(|\bsycl::")


def breaches_in(path: Path) -> Iterator[str]:
    folders = path.relative_to(ROOT).parts
    is_public = folders[0] == "include"
    part = folders[2 if is_public else 1]
    if part.endswith(".hpp"):
        return
    allowed = (*FRONT_ENDS[part], part) if part in FRONT_ENDS else PARTS[: PARTS.index(part) + 1]
    code = re.sub(r"//.*", "", path.read_text())
    for quote, name in re.findall(r'#include ([<"])(.*)[>"]', code):
        used = name.removeprefix("larder/").partition("/")[0]
        is_own = quote == '"' or name.startswith("larder/")
        if is_own and used in (*PARTS, *FRONT_ENDS) and used not in allowed:
            yield f"{part} may not use {name}"
        if name.startswith("Kokkos") and part in WITHOUT_KOKKOS:
            yield f"{part} may not use Kokkos"
        is_standard = re.fullmatch(r"[a-z_]+", name) or (name == "mpi.h" and part == "mpi")
        if is_public and not (name.startswith(PUBLIC_INCLUDES) or is_standard):
            yield f"a public header may not include {name}"
    if "Kokkos::Impl" in code and path.parent.parts[-2:] != ("spaces", "detail"):
        yield "Kokkos::Impl belongs in the adapter"
    if part != "backend" and (found := VENDOR.search(code)):
        yield f"{found[0]} belongs in backend"


def main() -> int:
    paths = sorted(path for top in ("include", "src") for path in (ROOT / top).rglob("*.[ch]pp"))
    breaches = [f"{path.relative_to(ROOT)}: {each}" for path in paths for each in breaches_in(path)]
    print(*breaches, f"{len(paths)} files, {len(breaches)} breaches of the layers", sep="\n")
    return 1 if breaches else 0


if __name__ == "__main__":
    sys.exit(main())
