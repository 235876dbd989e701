#!/usr/bin/env python3
"""Try bwprobe on each framework and launcher in tests/frameworks, and print a Markdown table.

Needs a GPU, and whatever the chosen rows use.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness
from harness import Failure, Run

SOURCES = harness.REPOSITORY / "tests" / "frameworks"
TWINS = ("bad", "good")
# Native runs compete with each other, and fill cold caches.
NATIVE_TIMEOUT_FACTOR = 3
Report = dict[str, Any]


@dataclass
class Row:
    name: str
    file: str
    flags: list[str]
    launcher: str
    expected: str
    # The twins print the same, so `good` runs natively only if it has a cache of its own to fill.
    native_runs: list[str]
    twin_has: str  # A fault that both twins share, or "-".

    @property
    def is_compiled(self) -> bool:
        return self.file.endswith(".cu")


@dataclass
class Bench:
    bwprobe: Path
    programs: Path
    results: Path
    timeout: int | None
    views: str

    def timeout_of(self, row: Row) -> int:
        return self.timeout or (10 if row.is_compiled else 45)

    def command(self, row: Row, twin: str) -> list[str]:
        program = self.programs / Path(row.file).stem if row.is_compiled else row.file
        return [word.format(program) for word in row.launcher.split()] + [twin]

    def file(self, row: Row, twin: str, suffix: str) -> Path:
        stem = re.sub(r"\W+", "-", row.name.lower())
        return self.results / f"{stem}.{twin}.{suffix}"

    def run(self, row: Row, twin: str, kind: str, command: harness.Command, timeout: int) -> Run:
        run = harness.run(command, SOURCES, timeout)
        self.file(row, twin, f"{kind}.stdout").write_text(run.stdout)
        self.file(row, twin, f"{kind}.stderr").write_text(run.stderr)
        return run

    def run_natively(self, row: Row, twin: str) -> Run:
        timeout = NATIVE_TIMEOUT_FACTOR * self.timeout_of(row)
        return self.run(row, twin, "native", self.command(row, twin), timeout)

    def diagnose(self, row: Row, twin: str) -> tuple[Run, Report]:
        report, timeout = self.file(row, twin, "json"), self.timeout_of(row)
        report.unlink(missing_ok=True)
        saving = ["-o", str(report), "--save", str(self.file(row, twin, "bwprobe"))]
        options = [f"--timeout={timeout}", f"--collect={self.views}", *saving]
        command = [str(self.bwprobe), "diagnose", *options, "--"]
        run = self.run(row, twin, "probed", command + self.command(row, twin), 3 * timeout + 20)
        try:
            return run, json.loads(report.read_text())
        except (OSError, ValueError) as error:
            raise Failure(f"{twin}: {run.problem or error}") from error


def read_rows(only: str) -> list[Row]:
    return [
        Row(
            row["name"],
            row["file"],
            harness.flags_of(row),
            row["launcher"],
            row["expected"],
            row["native_runs"].split(),
            row["twin_has"],
        )
        for row in harness.read_table(SOURCES / "frameworks.tsv")
        if re.search(only, row["name"], re.IGNORECASE) or re.search(only, row["file"])
    ]


def set_environment(scratch: Path) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # site-packages may be read-only, and without bytecode.
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(scratch / "bytecode"))
    os.environ.setdefault("NUMBA_CACHE_DIR", str(scratch / "numba"))
    os.environ.update(
        CUPY_CACHE_DIR=str(scratch / "cupy"),  # Its key leaves out included files.
        TORCHINDUCTOR_COMPILE_THREADS="1",
        GLOO_SOCKET_IFNAME="lo",
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
    )


def without_times(run: Run) -> str:
    return re.sub(r"^ms=.*", "ms=", run.stdout, flags=re.MULTILINE)


def own_line(finding: dict[str, Any]) -> str:
    location = finding.get("location")
    if not location:
        return "no"
    name = Path(location["file"]).name
    return f"{name}:{location['line']}" if (SOURCES / name).exists() else f"no: {name}"


def judge(row: Row, native: Run, bench: Bench) -> tuple[list[str], list[str], bool]:
    """Returns the row's cells, remarks on it, and whether it passed."""
    if native.problem:
        raise Failure(f"without bwprobe, {native.problem}")
    runs, reports = zip(*(bench.diagnose(row, twin) for twin in TWINS), strict=True)
    remarks = []
    for twin, run, report in zip(TWINS, runs, reports, strict=True):
        remarks += [f"{twin}: {run.problem}"] if run.problem else []
        remarks += [f"{twin}: not checked: {gap['what']}" for gap in report["not_checked"]]

    bad, good = reports
    first = bad["findings"][0] if bad["findings"] else {"id": "nothing", "severity": ""}
    found = first["id"] + (" (a note)" if first["severity"] == "note" else "")
    differing = [
        twin
        for twin, run in zip(TWINS, runs, strict=True)
        if without_times(run) != without_times(native)
    ]
    complaints = [finding["id"] for finding in good["findings"] if finding["severity"] != "note"]
    if row.twin_has in complaints:
        complaints.remove(row.twin_has)
    elif row.twin_has != "-":
        complaints.append(f"missed {row.twin_has}")
    if not good["kernels"]:
        complaints.append("saw no kernel")

    def yes_unless(objections: list[str]) -> str:
        return f"no: {', '.join(objections)}" if objections else "yes"

    missed = [] if found == row.expected else [found]
    seconds = " / ".join(f"{run.seconds:.1f}" for run in runs)
    cells = [yes_unless(missed), own_line(first), yes_unless(differing), yes_unless(complaints)]
    failed = missed or differing or complaints or any(run.problem for run in runs)
    return [*cells, seconds], remarks, not failed


def print_table(rows: list[Row], bench: Bench) -> bool:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # The Python rows take longest, so they start first.
        natives = {
            (row.name, twin): pool.submit(bench.run_natively, row, twin)
            for row in sorted(rows, key=lambda row: row.is_compiled)
            for twin in row.native_runs
        }
    harness.print_header(
        "Framework",
        "Planted fault",
        "Found first",
        "Names a line",
        "Output as native",
        "Quiet when correct",
        "Seconds, bad / good",
        "Remarks",
    )
    passes = 0
    for row in rows:
        try:
            cells, remarks, passed = judge(row, natives[row.name, "bad"].result(), bench)
        except Failure as failure:
            cells, remarks, passed = ["-"] * 5, [str(failure)], False
        harness.print_row(row.name, row.expected, *cells, "; ".join(remarks))
        passes += passed
    print(f"\nPassed: {passes} of {len(rows)}.")
    return passes == len(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for row or file names")
    parser.add_argument("--keep", type=Path, help="keep captures, reports and output here")
    parser.add_argument("--timeout", type=int, help="seconds for a run (10, or 45 for Python)")
    harness.add_views_option(parser)
    harness.add_build_options(parser)
    args = parser.parse_args()

    rows = read_rows(args.only)
    if not rows:
        parser.error("--only matches no row")
    with tempfile.TemporaryDirectory(prefix="frameworks-") as folder:
        scratch = Path(folder)
        programs, results = (args.programs or scratch).resolve(), (args.keep or scratch).resolve()
        sources = {SOURCES / row.file: row.flags for row in rows if row.is_compiled}
        built = harness.build_missing(sources, programs, args.arch)
        if args.build_only:
            return int(not built)
        results.mkdir(parents=True, exist_ok=True)
        set_environment(scratch)
        bench = Bench(args.bwprobe.resolve(), programs, results, args.timeout, args.collect)
        return int(not print_table(rows, bench))


if __name__ == "__main__":
    sys.exit(main())
