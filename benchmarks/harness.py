"""What the benchmarks share: building programs, running commands and printing tables."""

import argparse
import contextlib
import csv
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path]


class Failure(Exception):
    """Spoils one row of a table, and not the others."""


@dataclass
class Run:
    program: str
    status: int
    timed_out: bool
    seconds: float
    stdout: str
    stderr: str

    @property
    def problem(self) -> str | None:
        if self.timed_out:
            return f"{self.program} was stopped after {self.seconds:.0f} s"
        if self.status == 0:
            return None
        last_lines = (self.stderr.strip() or self.stdout.strip()).splitlines()[-2:]
        return f"{self.program} ended with {self.status}: {' '.join(last_lines)[-300:]}"

    def checked(self) -> "Run":
        if self.problem:
            raise Failure(self.problem)
        return self

    def printed(self, name: str) -> float:
        """The value on the last line that starts with `name=`."""
        values = re.findall(rf"^{name}=(\S+)", self.stdout, re.MULTILINE)
        if not values:
            raise Failure(self.problem or f"{self.program} printed no {name}")
        return float(values[-1])


def run(command: Command, cwd: Path, timeout: float = 300) -> Run:
    name = Path(command[0]).name
    # Files, because a pipe stays open for as long as any stray child lives.
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        start = time.perf_counter()
        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            return Run(name, 127, False, 0, "", str(error))

        def stop(how: signal.Signals) -> None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, how)

        # Timers, because wait(timeout) polls, which would blur the time.
        timers = [
            threading.Timer(timeout, stop, [signal.SIGTERM]),
            threading.Timer(timeout + 3, stop, [signal.SIGKILL]),
        ]
        for timer in timers:
            timer.start()
        try:
            status = process.wait()
            seconds = time.perf_counter() - start
        finally:
            for timer in timers:
                timer.cancel()
            if process.poll() is None:
                stop(signal.SIGTERM)
        stdout.seek(0)
        stderr.seek(0)
        return Run(name, status, seconds >= timeout, seconds, stdout.read(), stderr.read())


def compile_cuda(source: Path, folder: Path, flags: Sequence[str], arch: str = "native") -> Run:
    # The Toolkit's libraries need not be on the loader's path.
    nvcc = Path(shutil.which("nvcc") or "nvcc")
    libraries = ":".join(str(path.parent.parent / "lib64") for path in (nvcc, nvcc.resolve()))
    options = ["-w", "-O3", "-lineinfo", "-g", f"-arch={arch}"]
    linking = ["-Xlinker", f"--disable-new-dtags,-rpath={libraries}"]
    return run([nvcc, *options, *linking, *flags, source, "-o", source.stem], folder)


def add_build_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--programs", type=Path, help="a folder of built programs; missing ones are built into it"
    )
    parser.add_argument("--arch", default="native", help="what to build for, such as sm_90")
    parser.add_argument("--build-only", action="store_true", help="fill --programs; needs no GPU")


def add_views_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--collect",
        default="timeline,counters,addresses",
        help="bwprobe's views; timeline,addresses scores it as where counters are forbidden",
    )


def build_missing(flags_by_source: Mapping[Path, Sequence[str]], folder: Path, arch: str) -> bool:
    """Prints what fails to build, and returns whether everything is there."""
    folder.mkdir(parents=True, exist_ok=True)

    def build(source: Path) -> bool:
        if (folder / source.stem).exists():
            return True
        problem = compile_cuda(source, folder, flags_by_source[source], arch).problem
        if problem:
            print(f"{source.name}: {problem}", flush=True)
        return problem is None

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return all(list(pool.map(build, flags_by_source)))


def read_table(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def flags_of(row: Mapping[str, str]) -> list[str]:
    return [flag for flag in row.get("flags", "-").split() if flag != "-"]


def print_row(*cells: str) -> None:
    print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles), flush=True)
