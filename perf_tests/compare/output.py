"""Writes the results as JSON, as tables and as charts."""

import importlib.util
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from .results import Row, Run
from .targets import verdicts_of

FORMAT_VERSION = 1


def number(value: float) -> str:
    return (
        f"{value:.2f}" if 0.1 <= value < 100 else f"{value:.0f}" if value >= 100 else f"{value:.2g}"
    )


def duration(seconds: float) -> str:
    scale, unit = next(
        each for each in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= each[0]
    )
    return f"{seconds / (scale or 1e-9):.3g} {unit}"


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [[cell.replace("|", "\\|") for cell in line] for line in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "".join("| " + " | ".join(map(str.ljust, line, widths)) + " |\n" for line in lines)


def by_work(run: Run) -> dict[str, list[Row]]:
    works: dict[str, list[Row]] = {}
    for row in run.rows:
        works.setdefault(row.work, []).append(row)
    return works


def work_table(rows: Sequence[Row]) -> str:
    peers = list(dict.fromkeys(row.peer for row in rows))
    cases: dict[str, list[str]] = {}
    for row in rows:
        cells = cases.setdefault(
            row.case, [row.case, duration(row.larder_seconds), *[""] * len(peers)]
        )
        cells[2 + peers.index(row.peer)] = (
            f"{number(row.ratio)} ({number(row.low)} to {number(row.high)})"
        )
    return table(["case", "Larder", *peers], cases.values())


def against_the_best(rows: Sequence[Row]) -> list[Row]:
    """For each case that users can reach, its row for the fastest peer."""
    best: dict[str, Row] = {}
    for row in rows:
        is_public = not (row.work == "allocation" and row.case.endswith("/pool"))
        if is_public and not row.peer.startswith("itself"):
            best[row.case] = max(row, best.get(row.case, row), key=lambda each: each.ratio)
    return sorted(best.values(), key=lambda each: each.ratio)


def summary(run: Run) -> str:
    ranges = (
        [work, number(best[0].ratio), number(best[-1].ratio), f"{best[-1].case}, {best[-1].peer}"]
        for work, rows in by_work(run).items()
        if (best := against_the_best(rows))
    )
    return table(["work", "best", "worst", "where the worst is"], ranges)


def as_text(run: Run) -> str:
    text = "# Larder against its peers\n\n" + "".join(
        f"- {key}: {value}\n" for key, value in run.machine.items()
    )
    text += f"- missing: {', '.join(sorted(run.missing)) or 'none'}\n\n"
    text += "A ratio is Larder's time over the peer's: the rounds' median, and their quartiles.\n"
    if run.is_short:
        text += "This was a short run, so its times mean nothing.\n"
    text += f"\n## Against each case's fastest peer\n\n{summary(run)}"
    for work, rows in by_work(run).items():
        text += f"\n## {work}\n\n{work_table(rows)}"
    figures = ([*name.rsplit("|", 1), number(value)] for name, value in run.figures.items())
    text += "\n## Other figures\n\n" + table(["case", "figure", "value"], figures)
    if run.is_short:
        return text
    verdicts = (
        [
            each.target,
            number(each.most),
            "" if each.worst is None else number(each.worst),
            each.outcome,
            each.where,
        ]
        for each in verdicts_of(run)
    )
    return (
        text
        + "\n## Targets\n\n"
        + table(["target", "at most", "worst", "outcome", "where"], verdicts)
    )


def draw(work: str, rows: Sequence[Row], path: Path) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import FuncFormatter, NullFormatter

    cases = list(dict.fromkeys(row.case for row in rows))
    peers = list(dict.fromkeys(row.peer for row in rows))
    figure = Figure(figsize=(9, 1.6 + 0.28 * len(cases)), layout="constrained")
    axes = figure.subplots()
    for place, peer in enumerate(peers):
        own = [row for row in rows if row.peer == peer]
        heights = [cases.index(row.case) + 0.5 * ((place + 0.5) / len(peers) - 0.5) for row in own]
        spread = [[row.ratio - row.low for row in own], [row.high - row.ratio for row in own]]
        axes.errorbar(
            [row.ratio for row in own],
            heights,
            xerr=spread,
            fmt="osD^vP*X"[place % 8],
            markersize=4,
            label=peer,
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.3g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_yticks(range(len(cases)), [case.partition("/")[2] for case in cases], parse_math=False)
    axes.set(
        ylim=(len(cases) - 0.5, -0.5),
        title=work,
        xlabel="Larder's time over the peer's; left of 1, Larder is faster",
    )
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=min(len(peers), 4), frameon=False)
    figure.savefig(path, dpi=100)


def save(run: Run, folder: Path) -> str:
    """Returns the tables."""
    for old in folder.glob("chart-*.png"):
        old.unlink()
    if importlib.util.find_spec("matplotlib"):
        for work, rows in by_work(run).items():
            draw(work, rows, folder / f"chart-{work}.png")
    else:
        run.missing.add("matplotlib, for charts")
    document = {
        "format": "larder-comparison",
        "version": FORMAT_VERSION,
        "short": run.is_short,
        "machine": run.machine,
        "missing": sorted(run.missing),
        "rows": [asdict(row) for row in run.rows],
        "figures": run.figures,
        "targets": [] if run.is_short else [asdict(each) for each in verdicts_of(run)],
    }
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    text = as_text(run)
    (folder / "results.md").write_text(text)
    return text
