"""Says why a CUDA kernel misses its bandwidth, and whether its timer lies.

These functions run the bwprobe command and read its reports. They judge nothing themselves.
"""

from bwprobe._commands import assert_no_findings, compare, diagnose
from bwprobe._executable import CompileError, Error, InputError, NoGpuError, RecordingError
from bwprobe._ranges import range, window
from bwprobe._results import Comparison, Cost, Diagnosis, Finding, Gap, Kernel, Location, Step
from bwprobe._tuning import Candidate, Replay, replay, snapshot

__all__ = [
    "Candidate",
    "Comparison",
    "CompileError",
    "Cost",
    "Diagnosis",
    "Error",
    "Finding",
    "Gap",
    "InputError",
    "Kernel",
    "Location",
    "NoGpuError",
    "RecordingError",
    "Replay",
    "Step",
    "assert_no_findings",
    "compare",
    "diagnose",
    "range",
    "replay",
    "snapshot",
    "window",
]
