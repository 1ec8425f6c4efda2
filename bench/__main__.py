"""Runs the measurements, prints a table, and writes `build/bench.json`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.table import Table

from bench import commands, growth, harness, ledger_size, race, webhooks
from bench.measure import Measure
from bench.servers import servers

REPORT = Path("build/bench.json")


def against_peers(figures: dict[str, race.Figures]) -> Iterator[Measure]:
    ours = figures["workcore"]
    for name, peer in figures.items():
        if name != "workcore":
            yield Measure(
                "Time per Work under load", 1000 / ours.works_per_s, "ms", name, 1000 / peer.works_per_s, 0.5
            )
            yield Measure("CPU per Work", ours.cpu_ms_per_work, "ms", name, peer.cpu_ms_per_work, 0.5)
    yield Measure("A lone Work", ours.lone_work_ms, "ms", "dbos", figures["dbos"].lone_work_ms, 3)


def main() -> None:
    report: dict[str, object] = {}
    console = Console(width=130)
    with servers() as on:

        def peers() -> Iterator[Measure]:
            figures = race.race(on)
            table = Table("System", "Works per second", "CPU ms per Work", "A lone Work, ms")
            for name, each in figures.items():
                table.add_row(name, *(f"{value:.1f}" for value in each))
            console.print(table)
            for field in race.Figures._fields:
                report[field] = {name: getattr(each, field) for name, each in figures.items()}
            return against_peers(figures)

        parts = {
            "peers": peers,
            "commands": commands.measures,
            "harness": harness.measures,
            "growth": lambda: growth.measures(on),
            "ledger": lambda: ledger_size.measures(on),
            "webhooks": lambda: webhooks.measures(on),
        }
        parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
        parser.add_argument("parts", nargs="*", choices=[[], *parts], metavar="PART", help=", ".join(parts))
        measures: list[Measure] = []
        for name in parser.parse_args().parts or parts:
            console.print(f"Measuring: {name}")
            measures += parts[name]()

    table = Table("Measure", "Workcore", "Against", "Ratio", "Target: at most")
    for each in measures:
        table.add_row(*each.cells())
    console.print(table)
    REPORT.parent.mkdir(exist_ok=True)
    REPORT.write_text(json.dumps(report | {"measures": [each._asdict() for each in measures]}, indent=1))


if __name__ == "__main__":
    main()
