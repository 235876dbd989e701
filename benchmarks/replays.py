#!/usr/bin/env python3
"""Replay each faulty kernel against its twin, and print the replayed gain beside the real one.

Needs nvcc and a GPU. TABLE has a row for each program: its `file`, which takes `bad` or `good` and
prints `ms=`; the `kernel` to save; and the `flags` that make `bwprobe replay` run the twin.
"""

import argparse
import json
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Failure, compile_cuda, print_header, print_row, read_table, run

MOST_ERROR = 0.05


def replay(bwprobe: Path, source: Path, row: dict[str, str], work: Path) -> bool:
    program = work / source.stem
    bad, good = (
        run([program, variant], work).checked().printed("ms") for variant in ("bad", "good")
    )
    save = [str(bwprobe), "snapshot", "--kernel", row["kernel"], "-o", "launch.snapshot"]
    saving = run([*save, "--", program, "bad"], work).checked()
    edit = ["--with", f"{source.stem}.cubin", *shlex.split(row["flags"])]
    replaying = run([bwprobe, "replay", "launch.snapshot", *edit, "--format=json"], work)
    if not replaying.stdout:
        raise Failure(replaying.problem)
    report = json.loads(replaying.stdout)
    error = report["speedup"] / (bad / good) - 1
    fixed = [finding["id"] for finding in report["findings"] if finding["status"] == "fixed"]
    print_row(
        source.stem,
        f"{bad / good:.3g}x",
        f"{report['speedup']:.3g}x",
        f"{error:+.1%}",
        report["headline"].split(".")[0],
        ", ".join(fixed),
        f"{report['kernels'][0]['before']['useful_bytes'] / 1e9:.2f} GB",
        f"{saving.seconds:.1f} s",
        f"{replaying.seconds:.1f} s",
    )
    return bool(report["same_output"]) and abs(error) <= MOST_ERROR


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe", type=Path)
    parser.add_argument("table", type=Path, help="its files are relative to it")
    args = parser.parse_args()

    rows = read_table(args.table)
    sources = [(args.table.parent / row["file"]).resolve() for row in rows]
    with tempfile.TemporaryDirectory(prefix="replays-") as scratch:
        work = Path(scratch)

        def build(source: Path) -> None:
            compile_cuda(source, work, []).checked()
            run(["nvcc", "-O3", "-lineinfo", "-arch=native", "-cubin", source], work).checked()

        with ThreadPoolExecutor() as pool:
            list(pool.map(build, sources))
        print_header(
            "Program", "Real", "Replayed", "Error", "Output", "Fixed", "Data", "Save", "Replay"
        )
        all_met = True
        for source, row in zip(sources, rows, strict=True):
            try:
                all_met &= replay(args.bwprobe.resolve(), source, row, work)
            except Failure as failure:
                print_row(source.stem, str(failure))
                all_met = False
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
