"""Each piece of advice is a function that sets a job up, with or without it, and gives its step.

FILE.py                     checks that every piece runs, keeps the result and gains
FILE.py NAME before|after   runs one job, to be recorded
"""

import gc
import math
import sys
import time
from collections.abc import Callable
from typing import Any

Step = Callable[[], Any]
Job = Callable[[bool], Step]
LEAST_GAIN = 1.08
WARM_UPS = 4

pieces: dict[str, tuple[Job, float, int]] = {}


def advice(tolerance: float = 0.02, steps: int = 12) -> Callable[[Job], Job]:
    """The step gives one number, which may change by this share."""

    def register(job: Job) -> Job:
        pieces[job.__name__] = job, tolerance, steps
        return job

    return register


def prepare(name: str, applied: bool) -> tuple[Step, float]:
    if torch := sys.modules.get("torch"):
        gc.collect()
        torch.cuda.empty_cache()
        torch.manual_seed(0)
        torch.set_float32_matmul_precision("highest")
        torch.backends.cuda.enable_cudnn_sdp(True)
    step = pieces[name][0](applied)
    return step, [step() for _ in range(WARM_UPS)][-1].item()


def measure(name: str, step: Step) -> float:
    steps = pieces[name][2]
    start = time.perf_counter()
    for _ in range(steps):
        result = step()
    result.item()
    return (time.perf_counter() - start) * 1e3 / steps


def holds(name: str) -> bool:
    times, results = [], []
    for applied in (False, True):
        step, result = prepare(name, applied)
        results.append(result)
        times.append(min(measure(name, step) for _ in range(3)))
    is_kept = math.isclose(*results, rel_tol=pieces[name][1])
    gain = times[0] / times[1]
    print(f"{name}: {times[0]:.3f} ms to {times[1]:.3f} ms, {gain:.2f}x; results {results}")
    return is_kept and gain >= LEAST_GAIN


def main() -> None:
    if len(sys.argv) > 1:
        name, variant = sys.argv[1:]
        print(f"ms={measure(name, prepare(name, variant == 'after')[0]):.4f}")
    elif failed := [name for name in pieces if not holds(name)]:
        sys.exit(f"failed: {', '.join(failed)}")
