"""The loop that tunes a kernel: save one launch, then check and time edits of it."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal

from bwprobe import _executable
from bwprobe._commands import File, Names, config_flags, flags
from bwprobe._executable import CompileError, InputError
from bwprobe._results import Finding, Json, parse

Verdict = Literal["same", "unproved", "differs", "failed"]
Value = str | float
Shape = str | int | tuple[str | int, ...]
Buffer = int | str


@dataclass(frozen=True)
class Candidate:
    label: str
    verdict: Verdict
    summary: str
    speedup: float | None
    seconds: float | None
    file: str | None
    kernel: str | None
    defines: Mapping[str, str]
    grid: list[int]
    block: list[int]
    compiler_output: str | None
    check: Json | None


class Replay:
    """`data` is the whole JSON report. All but `candidates` is about the best of those."""

    def __init__(self, data: Json) -> None:
        self.data = data
        self.verdict: Verdict = data["verdict"]
        self.same_output: bool = data["same_output"]
        self.speedup: float = data["speedup"]
        self.headline: str = data["headline"]
        self.details: list[str] = data["replay"]["details"]
        self.findings = [parse(Finding, finding) for finding in data["findings"]]
        self.metrics: Json = data["kernels"][0]["after"]
        self.candidates = [
            Candidate(**{field.name: one[field.name] for field in fields(Candidate)})
            for one in data["candidates"]
        ]

    def __repr__(self) -> str:
        return "\n".join([self.headline, *self.details])


def snapshot(
    target: File | Sequence[File],
    path: File,
    *,
    kernel: str | None = None,
    range: str | None = None,
    timeout: float | None = None,
    kill_after: float | None = None,
    config: File | bool = True,
) -> Path:
    """Saves one launch of a command, given as a list, or of a .cu file. Gives the file's path."""
    here = Path.cwd()
    if not isinstance(target, str | os.PathLike):
        program = ["--", *(os.fspath(word) for word in target)]
    elif Path(target).suffix == ".cu":
        program = [str(here / target)]
    else:
        raise InputError(f"{target} is no .cu file; give a program's command as a list")
    # In the file's name, % would begin a placeholder.
    output = str(here / path).replace("%", "%%")
    options = flags(
        output=output, kernel=kernel, range=range, timeout=timeout, kill_after=kill_after
    )
    outcome = _executable.record(["snapshot", *options, *config_flags(config), *program], here)
    if outcome.status != 0:
        raise outcome.error()
    return here / path


def _each(given: object) -> list[str]:
    """A list holds the values to try, and a tuple is one shape."""
    values = given if isinstance(given, list) else [] if given is None else [given]
    values = [int(one) if isinstance(one, bool) else one for one in values]
    return [",".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in values]


def replay(
    snapshot: File,
    edit: File | list[File] | None = None,
    *,
    entry: str | list[str] | None = None,
    define: Mapping[str, Value | list[Value]] | None = None,
    grid: Shape | list[Shape] | None = None,
    block: Shape | list[Shape] | None = None,
    shared: str | int | list[str | int] | None = None,
    param: Mapping[int, Value | list[Value]] | None = None,
    tolerance: Mapping[str, float | tuple[float, float]] | None = None,
    types: Mapping[Buffer, str] | None = None,
    keep: Buffer | list[Buffer] | None = None,
    sum: Buffer | list[Buffer] | None = None,
    allow_races: bool = False,
    collect: Names = (),
    timeout: float | None = None,
    config: File | bool = True,
) -> Replay:
    """Checks and times edits on a snapshot. The options are those of `bwprobe replay`.

    A wrong edit gives a result that says so. If no candidate compiles and runs, this raises.
    """
    here = Path.cwd()
    options = flags(
        **{"with": _each(edit)},
        entry=_each(entry),
        define=_assignments(define or {}),
        grid=_each(grid),
        block=_each(block),
        shared=_each(shared),
        param=_assignments(param or {}),
        tolerance=_assignments(tolerance or {}),
        type=_assignments(types or {}),
        keep=_each(keep),
        sum=_each(sum),
        collect=collect,
        timeout=timeout,
    )
    options += ["--allow-races"] * allow_races + config_flags(config)
    outcome = _executable.report(
        ["replay", str(here / snapshot), "--format=json", *options], here, quiet=True
    )
    data = json.loads(outcome.report or "{}")
    if "verdict" in data:
        return Replay(data)
    if compiler_output := data.get("error", {}).get("compiler_output"):
        raise CompileError(f"{outcome.complaint}\n{compiler_output}")
    raise outcome.error()


def _assignments(values: Mapping[Any, object]) -> list[str]:
    return [f"{name}={','.join(_each(value))}" for name, value in values.items()]
