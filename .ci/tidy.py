#!/usr/bin/env python3
"""Runs clang-tidy on the files given, except those that it has passed as they are.

A pass is remembered under a hash of all that could change it: clang-tidy's version and
configuration, the file's compile commands, and the contents of every file that it includes.
"""

import functools
import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIDY = "clang-tidy-14"
SCAN = "clang-scan-deps-14"
ROOT = Path(__file__).resolve().parent.parent
PASSES = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bwprobe-tidy"


def output_of(*command: str) -> str:
    return subprocess.run(command, check=False, capture_output=True, text=True).stdout


@functools.cache
def describe(path: str) -> str:
    return f"{path} {hashlib.sha256(Path(path).read_bytes()).hexdigest()}"


def keys_by_file(database: Path) -> dict[str, str]:
    """A file that cannot be scanned has no key, and so is always checked."""
    scan = output_of(SCAN, f"-compilation-database={database}", "-format=experimental-full")
    inputs: dict[str, set[str]] = {}
    for unit in json.loads(scan)["translation-units"]:
        inputs.setdefault(unit["input-file"], set()).update(map(describe, unit["file-deps"]))
    for entry in json.loads(database.read_text()):
        if entry["file"] in inputs:
            inputs[entry["file"]].add(entry["command"])
    configurations = [ROOT / name for name in output_of("git", "ls-files", "*.clang-tidy").split()]
    tool = [output_of(TIDY, "--version"), *(describe(str(path)) for path in configurations)]
    # Without the checkout's own path, other checkouts share the passes.
    return {
        file: hashlib.sha256(
            "\n".join(sorted(line.replace(str(ROOT), "") for line in [*tool, *lines])).encode()
        ).hexdigest()
        for file, lines in inputs.items()
    }


def passes(file: str, build: Path, key: str | None) -> bool:
    if key and (PASSES / key).exists():
        return True
    result = subprocess.run(
        [TIDY, "-p", str(build), "--quiet", file], check=False, capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
        return False
    if key:
        (PASSES / key).touch()
    return True


def main() -> int:
    build, files = Path(sys.argv[1]), sys.argv[2:]
    PASSES.mkdir(parents=True, exist_ok=True)
    keys = keys_by_file(build / "compile_commands.json")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda f: passes(f, build, keys.get(str(ROOT / f))), files))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
