"""The commands, as functions."""

import os
import shutil
import tempfile
import unittest
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from bwprobe import _executable
from bwprobe._executable import InputError, NoGpuError
from bwprobe._results import Comparison, Diagnosis, Severity

File = str | os.PathLike[str]
Names = str | Sequence[str]


def flags(**options: Names | float | None) -> list[str]:
    """Joined by "=", so that no value can be taken for a flag."""
    return [
        f"--{name.replace('_', '-')}={value}"
        for name, given in options.items()
        for value in ([given] if isinstance(given, str | float | int) else given or [])
    ]


def config_flags(config: File | bool) -> list[str]:
    if isinstance(config, bool):
        return [] if config else ["--no-config"]
    return flags(config=os.fspath(config))


class Scratch:
    """A folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="bwprobe-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def copy_of(self, capture: Path, name: str = "") -> Path:
        """A report is rendered on demand, when the original may have been recorded anew."""
        try:
            return Path(shutil.copyfile(capture, self.path / (name or capture.name)))
        except OSError as error:
            raise InputError(f"cannot read {capture}: {error.strerror}") from error


def diagnose(
    target: File | Sequence[File],
    *,
    kernel: str | None = None,
    range: str | None = None,
    ignore: Names = (),
    fail_on: Severity | None = None,
    collect: Names = (),
    timeout: float | None = None,
    kill_after: float | None = None,
    save: File | None = None,
    config: File | bool = True,
) -> Diagnosis:
    """Diagnoses a command, given as a list, or a saved capture or a .cu file, given as a path.

    The options are those of `bwprobe diagnose`, and bwprobe.toml applies. `config` names another
    such file, or is False for none.
    """
    here = Path.cwd()
    scratch = Scratch()
    selection = flags(kernel=kernel, range=range)
    reading = selection + flags(ignore=ignore, fail_on=fail_on) + config_flags(config)
    recording = flags(collect=collect, timeout=timeout, kill_after=kill_after)
    if not isinstance(target, str | os.PathLike):
        program = ["--", *(os.fspath(word) for word in target)]
    elif Path(target).suffix == ".cu":
        program = [str(here / target)]
    elif not (here / target).exists():
        raise InputError(
            f"there is no capture named {target}; to record a program, give its command as a list"
        )
    elif recording or save:
        raise InputError("collect, timeout, kill_after and save are for recording, not a capture")
    else:
        return Diagnosis(scratch.copy_of(here / target), reading, here, scratch)

    capture = here / save if save else scratch.path / "run.bwprobe"
    # Unlike `record`, this checks every option before the program runs, and leaves a report if
    # and only if it recorded something. In the files' names, % would begin a placeholder.
    report = scratch.path / "report.json"
    files = [flag.replace("%", "%%") for flag in flags(output=str(report), save=str(capture))]
    outcome = _executable.record(["diagnose", *reading, *recording, *files, *program], here)
    if not report.exists() or outcome.status == _executable.BAD_INPUT:
        raise outcome.error()
    return Diagnosis(scratch.copy_of(capture) if save else capture, reading, here, scratch)


def compare(
    before: File | Diagnosis,
    after: File | Diagnosis,
    *,
    kernel: str | None = None,
    range: str | None = None,
    before_range: str | None = None,
    after_range: str | None = None,
    pair: Mapping[str, str] | None = None,
    ignore: Names = (),
    fail_on: Severity | None = None,
    config: File | bool = True,
) -> Comparison:
    """Says what changed between two captures, and why.

    A diagnosis stands for its whole capture. `pair` maps kernels' old names to their new ones.
    """
    here = Path.cwd()
    scratch = Scratch()
    old, new = (
        side.capture if isinstance(side, Diagnosis) else here / side for side in (before, after)
    )
    names = ("before.bwprobe", "after.bwprobe") if old.name == new.name else (old.name, new.name)
    captures = [
        str(scratch.copy_of(path, name)) for path, name in zip((old, new), names, strict=True)
    ]
    options = flags(
        kernel=kernel,
        range=range,
        before_range=before_range,
        after_range=after_range,
        pair=[f"{old}={new}" for old, new in (pair or {}).items()],
        ignore=ignore,
        fail_on=fail_on,
    )
    return Comparison([*captures, *options, *config_flags(config)], here, scratch)


def assert_no_findings(
    target: File | Sequence[File],
    *,
    fail_on: Severity = "warning",
    ignore: Names = (),
    kernel: str | None = None,
    range: str | None = None,
    config: File | bool = True,
) -> Diagnosis:
    """Fails a test, with the report, on a finding this severe, a failure or an unchecked kernel.

    Where there is no GPU to record on, the test is skipped, under pytest as under unittest.
    """
    __tracebackhide__ = True
    try:
        diagnosis = diagnose(
            target, fail_on=fail_on, ignore=ignore, kernel=kernel, range=range, config=config
        )
    except NoGpuError as error:
        raise unittest.SkipTest(str(error)) from None
    if not diagnosis.passed:
        raise AssertionError(f"bwprobe objects:\n{diagnosis.render()}")
    return diagnosis
