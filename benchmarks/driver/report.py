"""Writes a page of results, by filling in the template of its name."""

from datetime import date
from pathlib import Path

from driver import chart, machine, tables
from driver.measure import UNSET
from driver.results import Results


def write(name: str, results: Results, minutes: float, folder: Path) -> None:
    template = Path(__file__).with_name(f"{name}.md").read_text(encoding="utf-8")
    page = template.format(
        date=date.today(),
        minutes=minutes,
        targets=tables.targets(results),
        times=tables.figures(results, tables.TIMES),
        sessions=tables.figures(results, tables.SESSIONS),
        long_map=tables.figures(results, tables.LONG_MAP),
        failures=tables.failures(results) or "Every contender installed and ran.",
        machine=tables.table(["part", "version"], machine.describe()),
        unset=", ".join(f"`{name}`" for name in UNSET),
    )
    (folder / f"{name}.md").write_text(page, encoding="utf-8")
    if "results.svg" in page:
        chart.draw(results, folder / "results.svg")
