"""Runs the bwprobe executable that was installed with this module."""

import importlib.util
import os
import signal
import subprocess
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

EXECUTABLE = Path(__file__).parent / "bin" / "bwprobe"

GATE_TRIPPED = 1
BAD_INPUT = 2
ERROR_PREFIX = "bwprobe: error: "


class Error(Exception):
    """What bwprobe said when it failed."""


class InputError(Error, ValueError):
    """A bad option, capture or bwprobe.toml."""


class CompileError(InputError):
    """An edit does not compile. The message ends with what the compiler said."""


class RecordingError(Error):
    """Nothing could be recorded."""


class NoGpuError(RecordingError):
    """This machine has no GPU that works."""


@dataclass(frozen=True)
class Outcome:
    status: int
    report: str
    complaint: str

    def error(self) -> Error:
        if self.status == BAD_INPUT:
            return InputError(self.complaint)
        if self.complaint.startswith("no GPU:"):
            return NoGpuError(self.complaint)
        return RecordingError(self.complaint or f"bwprobe ended with status {self.status}")


def environment() -> dict[str, str]:
    """Ours, with the folders of NVIDIA's packages, which hold CUPTI and the Sanitizer API."""
    nvidia = importlib.util.find_spec("nvidia")
    folders = (nvidia and nvidia.submodule_search_locations) or []
    return {
        "BWPROBE_PYTHON": sys.executable,
        **os.environ,
        "BWPROBE_NVIDIA_PACKAGES": os.pathsep.join(folders),
    }


def report(arguments: Sequence[str], directory: Path, *, quiet: bool = False) -> Outcome:
    """Runs a command that starts no program. Unless `quiet`, its remarks are passed on."""
    result = subprocess.run(
        [EXECUTABLE, *arguments],
        cwd=directory,
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    remarks, _, complaint = result.stderr.partition(ERROR_PREFIX)
    if not quiet:
        sys.stderr.write(remarks)
    return Outcome(result.returncode, result.stdout, complaint.strip())


def record(arguments: Sequence[str], directory: Path) -> Outcome:
    """Passes the program's output on as it comes, so that a notebook shows it too."""
    reading, writing = os.pipe()
    process = subprocess.Popen(
        [EXECUTABLE, *arguments],
        cwd=directory,
        env=environment(),
        stdin=subprocess.DEVNULL,
        stdout=writing,
        stderr=subprocess.STDOUT,
    )
    # A job that the program leaves in the background keeps the pipe open.
    end_mark = uuid.uuid4().hex

    def mark_the_end() -> None:
        process.wait()
        os.write(writing, f"{end_mark}\n".encode())
        os.close(writing)

    threading.Thread(target=mark_the_end, daemon=True).start()
    complaint = ""
    with open(reading, encoding="utf-8", errors="replace") as pipe:
        try:
            for line in _lines_before(end_mark, pipe):
                # The program's last line may lack its end.
                output, is_complaint, rest = line.partition(ERROR_PREFIX)
                sys.stdout.write(output)
                complaint = rest.strip() if is_complaint else complaint
        except BaseException:
            # A notebook's interrupt reaches only this process, and the program must not run on.
            process.terminate()
            raise
        finally:
            # Without a reader, whatever still prints would die of SIGPIPE.
            reader = f"exec 3<&0; grep -avF --line-buffered {end_mark} <&3 &"
            subprocess.run(reader, shell=True, stdin=pipe, check=False)
            process.wait()
    return Outcome(process.returncode, "", complaint)


def _lines_before(mark: str, lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        text, is_last, _ = line.partition(mark)
        yield text
        if is_last:
            return


def main() -> NoReturn:
    """The `bwprobe` command."""
    # Python ignores these, and the user's program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execve(EXECUTABLE, ["bwprobe", *sys.argv[1:]], environment())
