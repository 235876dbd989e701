#!/usr/bin/env python3
"""Make small wrong edits of ten kernels, mechanically, and list those that a replay calls the same.

Needs nvcc and a GPU. An edit that keeps the kernel's meaning is right to pass, and
tests/mutants/equivalent.tsv gives the reason for each such one.
"""

import argparse
import json
import re
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Failure, compile_cuda, print_header, print_row, read_table, run

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "mutants"
MUTATIONS = [
    (r" < ", " <= "),
    (r" > ", " >= "),
    (r" >= ", " > "),
    (r" \+ ", " - "),
    (r" - ", " + "),
    (r" \* (?=[a-z(])", " + "),
    (r" \+= ", " = "),
    (r" && ", " || "),
    (r" \|\| ", " && "),
    (r"(?<== )0\b", "1"),
    (r"(?<=[ (])(16|128)\b(?=;)", "8"),
    (r"\b(?:a|rate) \* ", ""),
    (r"\b6\b", "7"),
    (r"0\.125f", "0.25f"),
    (r"fmaxf", "fminf"),
    (r"fminf", "fmaxf"),
    (r"fabsf", ""),
    (r"\[(\w)\]\[(\w)\]", r"[\2][\1]"),
    (r"\[(i|row|at|t)\]", r"[\1 / 2]"),
    (r"__syncthreads\(\);", ";"),
    (r"own\[threadIdx.x\] = 0;", ";"),
    (r"atomicAdd\(&(.*), (.*)\);", r"\1 += \2;"),
]


def kernels_in(source: str) -> dict[str, str]:
    found = re.finditer(r"^__global__ void (\w+).*?^}\n", source, re.MULTILINE | re.DOTALL)
    return {match[1]: match[0] for match in found}


def mutants_of(kernel: str) -> dict[str, str]:
    """By a name that gives the line in the kernel, the column and the change."""
    mutants = {}
    for pattern, replacement in MUTATIONS:
        for match in re.compile(pattern).finditer(kernel, kernel.index("{")):
            lines = kernel[: match.start()].split("\n")
            new = match.expand(replacement)
            name = f"{len(lines)}:{len(lines[-1]) + 1} {match[0].strip()} to {new.strip()}"
            mutants[name.strip()] = kernel[: match.start()] + new + kernel[match.end() :]
    return mutants


def verdicts_on(bwprobe: Path, name: str, kernel: str, work: Path) -> dict[str, str]:
    """The unchanged kernel is among them, with no name."""
    edits = {"": kernel, **mutants_of(kernel)}
    files = {f"{name}_{place}.cu": edit for place, edit in enumerate(edits)}
    for file, edit in files.items():
        (work / file).write_text(edits[edit])
    run([bwprobe, "snapshot", "-o", f"{name}.snapshot", "--", "./launch", name], work).checked()
    flags = [f"--with={file}" for file in files]
    replay = run(
        [bwprobe, "replay", f"{name}.snapshot", *flags, "--timeout=2", "--format=json"], work
    )
    candidates = json.loads(replay.stdout).get("candidates")
    if not candidates:
        raise Failure(replay.problem)
    return {
        files[one["file"]]: "not compiled" if one["compiler_output"] else one["verdict"]
        for one in candidates
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bwprobe", type=Path)
    parser.add_argument("--jobs", type=int, default=1, help="kernels to check at once")
    args = parser.parse_args()

    kernels = kernels_in((FOLDER / "kernels.cu").read_text())
    equivalent = {(row["kernel"], row["edit"]) for row in read_table(FOLDER / "equivalent.tsv")}
    is_sound = True
    print_header("Kernel", "Edits", "Differ", "Fail", "Equivalent", "Wrongly the same", "Unchanged")
    with tempfile.TemporaryDirectory(prefix="mutants-") as scratch:
        work = Path(scratch)
        compile_cuda(FOLDER / "launch.cu", work, []).checked()
        with ThreadPoolExecutor(args.jobs) as pool:
            results = pool.map(
                lambda name: verdicts_on(args.bwprobe.resolve(), name, kernels[name], work), kernels
            )
            for name, verdicts in zip(kernels, results, strict=True):
                unchanged = verdicts.pop("")
                counts = Counter(verdicts.values())
                same = [edit for edit, verdict in verdicts.items() if verdict == "same"]
                wrong = [edit for edit in same if (name, edit) not in equivalent]
                is_sound &= unchanged == "same" and not wrong
                print_row(
                    name,
                    str(len(verdicts) - counts["not compiled"]),
                    str(counts["differs"]),
                    str(counts["failed"]),
                    str(len(same) - len(wrong)),
                    "; ".join(wrong) or "0",
                    unchanged,
                )
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
