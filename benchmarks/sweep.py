#!/usr/bin/env python3
"""Time how long 16 candidates take to be compiled, checked and ranked, on 1 GB of data.

Needs nvcc and a GPU.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

from harness import print_header, print_row, run

SOURCE = Path(__file__).resolve().parent / "programs" / "blend.cu"
SWEEP = [
    "-DVECTORS=1,2,4,8",
    "-DTHREADS=64,128,256,512",
    "--block=THREADS",
    "--grid=threads/block/VECTORS",
]
MOST_SECONDS = 10
REPEATS = 3


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe", type=Path)
    bwprobe = parser.parse_args().bwprobe.resolve()
    with tempfile.TemporaryDirectory(prefix="sweep-") as scratch:
        work = Path(scratch)
        saving = run([bwprobe, "snapshot", "--kernel=blend", "-o", "s", SOURCE], work).checked()
        replay = [str(bwprobe), "replay", "s", f"--with={SOURCE}", *SWEEP, "--format=json"]
        runs = [run(replay, work).checked() for _ in range(REPEATS)]
    candidates = json.loads(runs[-1].stdout)["candidates"]
    right = sum(one["verdict"] == "same" for one in candidates)
    seconds = statistics.median(one.seconds for one in runs)
    print_header("Candidates", "Right", "Best", "Save", "Sweep", "Each run")
    print_row(
        str(len(candidates)),
        str(right),
        f"{candidates[0]['label']}, {candidates[0]['speedup']:.2f}x",
        f"{saving.seconds:.1f} s",
        f"{seconds:.1f} s",
        ", ".join(f"{one.seconds:.1f}" for one in runs),
    )
    return int(right != len(candidates) or seconds > MOST_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
