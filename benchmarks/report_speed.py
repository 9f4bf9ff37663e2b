"""How long a night's report takes to write and to open: `python -m benchmarks.report_speed [FOLDER]`.

The run is synthetic. Name a folder to keep it and its reports.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.browser import chromium
from benchmarks.synthetic_run import Night, write_run

REPEATS = 5

_PAINTED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
_UNFOLD = "document.querySelectorAll('details').forEach(part => part.open = true)"


def main(folder: Path) -> None:
    night = Night()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "skilltune.toml").touch()
    run = write_run(folder / "runs", night)
    stored = (folder / "runs" / run / "run.db").stat().st_size
    print(
        f"A synthetic run: {night.rollouts:,} rollouts, {night.tasks:,} tasks, {night.proposals:,} proposals, "
        f"{stored / 1e6:.0f} MB stored.\n\n| step | median of {REPEATS} | slowest |\n| --- | --- | --- |"
    )
    for name in ("report.html", "report.md"):
        seconds = [_seconds_to_write(folder, name) for _ in range(REPEATS)]
        _print_row(f"`skilltune report --out {name}`, {(folder / name).stat().st_size / 1e3:,.0f} kB", seconds)
    opening, unfolding = zip(*(_seconds_to_open(folder / "report.html") for _ in range(REPEATS)), strict=True)
    _print_row("open it in a new Chromium, until it is loaded and painted", list(opening))
    _print_row("then unfold everything at once", list(unfolding))


def _seconds_to_write(folder: Path, name: str) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "skilltune", "report", "--out", name]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def _seconds_to_open(report: Path) -> tuple[float, float]:
    with chromium() as browser:
        page = browser.new_page()
        began = time.perf_counter()
        page.goto(report.resolve().as_uri())
        page.evaluate(_PAINTED)
        opened = time.perf_counter()
        page.evaluate(f"{_UNFOLD}; {_PAINTED}")
        return opened - began, time.perf_counter() - opened


def _print_row(step: str, seconds: list[float]) -> None:
    print(f"| {step} | {median(seconds):.2f} s | {max(seconds):.2f} s |", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
