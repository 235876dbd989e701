"""Each model takes `bad`; `good`, with bwprobe's top advice applied; or `compiled`."""

import sys
import time
from collections.abc import Callable

import torch

VARIANT = sys.argv[1] if len(sys.argv) > 1 else "bad"
WARM_UP, STEPS = 3, 8

torch.manual_seed(0)


def with_variant(model: torch.nn.Module, advised: str) -> torch.nn.Module:
    """The advice for each of these models is to compile the modules of one class."""
    if VARIANT == "good":
        torch._dynamo.config.recompile_limit = 64
    for module in model.modules():
        if (VARIANT == "compiled" and module is model) or (
            VARIANT == "good" and type(module).__name__ == advised
        ):
            module.compile(dynamic=False)
    return model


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
