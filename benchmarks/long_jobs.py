#!/usr/bin/env python3
"""Measure a job's speed before and after a window, and what recording all of a long job takes.

Needs nvcc and a GPU.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from harness import print_header, print_row, run

SOURCE = Path(__file__).resolve().parent / "programs" / "long_job.cu"
JOBS = {"bound by launching": 256, "kernels of 10 us": 1 << 22}
FOR_EVER = str(1 << 60)
START_SECONDS = 1.5
PHASE_SECONDS = 1.5
MOST_SLOWDOWN = 0.02
MOST_DISK = 1 << 30
MOST_MEMORY = 4 << 30


@contextlib.contextmanager
def running(command: list[str], work: Path) -> Iterator[subprocess.Popen[bytes]]:
    (work / "stop").unlink(missing_ok=True)
    (work / "tmp").mkdir(exist_ok=True)
    environment = {**os.environ, "TMPDIR": str(work / "tmp")}
    with (
        (work / "rates").open("w") as rates,
        subprocess.Popen(command, cwd=work, env=environment, stdout=rates) as job,
    ):
        try:
            yield job
        finally:
            (work / "stop").touch()


def next_rate(work: Path, after: float) -> float:
    start = time.monotonic() + after
    time.sleep(after + PHASE_SECONDS)
    lines = (line.split() for line in (work / "rates").read_text().splitlines())
    return statistics.median(float(rate) for when, rate, _ in lines if float(when) > start)


def rates_round_a_window(bwprobe: str, job: list[str], work: Path) -> tuple[float, float, float]:
    with running(job, work):
        alone = next_rate(work, START_SECONDS)
    with running([bwprobe, "diagnose", "--wait", "--", *job], work):
        before = next_rate(work, START_SECONDS)
        run(
            [bwprobe, "diagnose", "--job", next((work / "tmp").iterdir()), "--for", "1s"], work
        ).checked()
        return alone, before, next_rate(work, 0.2)


def check_speed(bwprobe: str, work: Path, repeats: int) -> bool:
    holds = True
    print_header("Job", "Launches a second, alone", "Before a window", "After it")
    for name, elements in JOBS.items():
        job = ["./long_job", str(elements), FOR_EVER]
        runs = [rates_round_a_window(bwprobe, job, work) for _ in range(repeats)]
        alone, *others = (statistics.median(rates) for rates in zip(*runs, strict=True))
        print_row(name, f"{alone:,.0f}", *(f"{rate / alone - 1:+.1%}" for rate in others))
        holds &= min(others) >= (1 - MOST_SLOWDOWN) * alone
    return holds


def disk_used(folder: Path) -> int:
    du = subprocess.run(["du", "-sB1", folder], capture_output=True, text=True, check=False)
    return int(du.stdout.split()[0])


def check_bounds(bwprobe: str, work: Path, launches: int, seconds: float) -> bool:
    command = [bwprobe, "diagnose", "-q", "-o", "all.json", "--", "./long_job", "256"]
    start = time.monotonic()
    disk = 0
    with running([*command, str(launches), "graphs"], work) as job:
        while (ended := os.wait4(job.pid, os.WNOHANG))[0] == 0:
            disk = max(disk, disk_used(work / "tmp"))
            if time.monotonic() - start > seconds:
                (work / "stop").touch()
            time.sleep(0.5)
    made = int((work / "rates").read_text().split()[-1])
    memory = ended[2].ru_maxrss << 10
    kept = sum(one["launches"] for one in json.loads((work / "all.json").read_text())["kernels"])
    print_header("Launches", "Kept", "Most disk", "Most memory of a process", "Time")
    sizes = (f"{size / (1 << 20):,.0f} MiB" for size in (disk, memory))
    print_row(f"{made:,}", f"{kept:,}", *sizes, f"{time.monotonic() - start:.0f} s")
    return made >= launches and disk <= MOST_DISK and memory <= MOST_MEMORY


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="of each speed; 0 for none")
    parser.add_argument("--launches", type=int, default=100_000_000, help="0 for no long job")
    parser.add_argument("--seconds", type=float, default=600, help="when to stop the long job")
    options = parser.parse_args()
    bwprobe = str(options.bwprobe.resolve())
    with tempfile.TemporaryDirectory(prefix="long-jobs-") as scratch:
        work = Path(scratch)
        run(["nvcc", "-O3", "-lineinfo", "-arch=native", SOURCE, "-o", "long_job"], work).checked()
        is_fast = options.repeats == 0 or check_speed(bwprobe, work, options.repeats)
        is_bounded = options.launches == 0 or check_bounds(
            bwprobe, work, options.launches, options.seconds
        )
    return int(not (is_fast and is_bounded))


if __name__ == "__main__":
    sys.exit(main())
