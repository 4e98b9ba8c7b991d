"""The JSON reports that LARDER_REPORT writes."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from ._errors import BadValue
from ._native import FormatError

_VERSION = 1
_PLACES = ("host", "device", "unified", "pinned")


@dataclass(frozen=True)
class Usage:
    live: int = 0
    peak: int = 0
    count: int = 0
    at_peak: int = 0


class Finding(dict[str, Any]):
    """Something to fix: an object of the report's `findings`, with all its keys."""

    @property
    def kind(self) -> str:
        return str(self["kind"])

    @property
    def label(self) -> str:
        return str(self["label"])


@dataclass(frozen=True)
class Report:
    data: dict[str, Any]
    """The whole document, as docs/reports.md describes it."""
    shelves: dict[str, dict[str, Usage]]
    """By the shelf's path and then by place. The root is ""."""
    findings: list[Finding] = field(default_factory=list)
    """The worst first. A report of a release that made none has an empty list."""

    def usage(self, shelf: str = "", where: str = "device") -> Usage:
        """What a shelf held in one place. Raises `KeyError` for a shelf that the run never had."""
        if where not in _PLACES:
            raise BadValue(f"{where!r} is not a place; write one of {', '.join(_PLACES)}")
        return self.shelves[shelf].get(where, Usage())


def _shelves_of(data: dict[str, Any]) -> dict[str, dict[str, Usage]]:
    paths: list[str] = []
    shelves = {}
    for shelf in data["shelves"]:
        above = paths[shelf["parent"]] if paths else ""
        paths.append(f"{above}/{shelf['name']}" if above else shelf["name"])
        shelves[paths[-1]] = {
            where: Usage(usage["live"], usage["peak"], usage["count"], usage["at_peak"])
            for where, usage in shelf["places"].items()
        }
    return shelves


def _findings_of(data: dict[str, Any]) -> list[Finding]:
    findings = [Finding(each) for each in data.get("findings", [])]
    if not all(each.keys() >= {"kind", "label"} for each in findings):
        raise KeyError("kind and label")
    return findings


def load_report(path: str | os.PathLike[str]) -> Report:
    """Reads a JSON report. Raises `FormatError` for any other file, or one of a later version."""
    name = repr(os.fspath(path))
    with open(path, "rb") as file:
        text = file.read()
    try:
        data = json.loads(text)
        if data["format"] != "larder-report":
            raise KeyError("format")
        if data["version"] > _VERSION:
            raise FormatError(f"{name} is a report of version {data['version']}, not {_VERSION}")
        return Report(data, _shelves_of(data), _findings_of(data))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise FormatError(f"{name} is not a JSON report of Larder's") from error
