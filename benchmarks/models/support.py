"""Each model takes `bad`; `good`, with bwprobe's top advice applied; or `compiled`."""

import sys
import time
from collections.abc import Callable

import torch

VARIANT = sys.argv[1] if len(sys.argv) > 1 else "bad"
WARM_UP, STEPS = 3, 8

torch.manual_seed(0)


def measure(step: Callable[[], torch.Tensor]) -> None:
    for _ in range(WARM_UP):
        step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        result = step()
    torch.cuda.synchronize()
    print(f"ms={(time.perf_counter() - start) / STEPS * 1e3:.4f}")
    print(f"checksum {result.double().sum().item()!r}")
