"""What the tests of the `larder` command share."""

import json
import os
import struct

from programs import ProgramTest

ALLOCATE, FREE, ENTER, LEAVE, REFUSE, CLOSED = 1, 2, 3, 4, 5, 255
PLACES = ("host", "device", "unified", "pinned")


def trace_record(
    kind, *, place=0, time=0, key=0, size=0, label=b"", shelf=b"", region=b"", element=b""
):
    """One record, written from docs/reports.md rather than by Larder."""
    texts = (label, shelf, region, element)
    body = struct.pack("<BBHQQQQ4H", kind, place, 0, time, key, 0, size, *map(len, texts))
    body += b"".join(texts)
    body += bytes(-(len(body) + 4) % 8)
    return struct.pack("<I", len(body) + 4) + body


def trace_bytes(records, version=1):
    header = b"LARDERTR" + struct.pack("<II", version, 0)
    return header + b"".join(records) + trace_record(CLOSED)


def shelves_of(report):
    """The figures of each shelf of a JSON report, by path."""
    paths = []
    for shelf in report["shelves"]:
        above = paths[shelf["parent"]] if paths else ""
        paths.append(f"{above}/{shelf['name']}" if above else shelf["name"])
    return {path: shelf["places"] for path, shelf in zip(paths, report["shelves"], strict=True)}


def peaks_of(report):
    return {
        (path, place): figures["peak"]
        for path, places in shelves_of(report).items()
        for place, figures in places.items()
    }


def tool_lines(result):
    return [line for line in result.stdout.splitlines() if line.startswith("tool: ")]


class CommandTest(ProgramTest):
    def larder(self, *arguments, **more):
        return self.run_program("CLI", *arguments, **more)

    def watch(self, program, *arguments, options=(), **more):
        return self.larder("run", *options, "--", os.environ[program], *arguments, **more)

    def saved(self, name):
        return json.loads((self.folder / name).read_text())

    def printed(self, *arguments, **more):
        return json.loads(self.larder(*arguments, "--format=json", **more).stdout)
