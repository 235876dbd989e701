#!/usr/bin/env python3
"""Compare bwprobe's counters with Nsight Compute's on a program's busiest kernel. Needs a GPU."""

import argparse
import csv
import json
import sys
from pathlib import Path

import harness

TOLERANCE = 0.05
# For each of the JSON report's fields: ncu's metric, and what to divide it by.
METRICS = {
    "dram_gb_per_s": ("dram__bytes.sum.per_second", 1e9),
    "load_efficiency": ("smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct", 100),
    "achieved_occupancy": ("sm__warps_active.avg.pct_of_peak_sustained_active", 100),
}


def output_of(command: list[str]) -> str:
    return harness.run(command, Path.cwd()).checked().stdout


def ncu_values(command: list[str]) -> dict[str, float]:
    """Measure the kernel's second launch, leaving clocks and caches alone, as bwprobe does."""
    metrics = ",".join(metric for metric, _ in METRICS.values())
    options = [
        "--clock-control=none",
        "--cache-control=none",
        "--kernel-id=:::2",
        "--print-units=base",
    ]
    lines = output_of(["ncu", *options, "--csv", f"--metrics={metrics}", *command]).splitlines()
    rows = csv.DictReader(line for line in lines if line.startswith('"'))
    return {row["Metric Name"]: float(row["Metric Value"].replace(",", "")) for row in rows}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe")
    parser.add_argument("command", nargs="+", help="a program with one kernel, and its arguments")
    args = parser.parse_args()

    report = output_of([args.bwprobe, "diagnose", "--format=json", "--", *args.command])
    kernel = json.loads(report)["kernels"][0]
    theirs = ncu_values(args.command)
    pairs = [(kernel[field], theirs[metric] / unit) for field, (metric, unit) in METRICS.items()]
    worst = max(abs(ours / other - 1) for ours, other in pairs)
    cells = " | ".join(f"{ours:.4g} / {other:.4g}" for ours, other in pairs)
    print(f"| {' '.join(args.command)} | {cells} | {worst:.1%} |")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
