"""Wrong: timeit knows nothing of the GPU, so it times the queueing of the multiplications."""

import timeit

import torch

CALLS = 50

signal = torch.ones(1 << 26, device="cuda")
scaled = torch.empty_like(signal)


def halve() -> None:
    torch.mul(signal, 0.5, out=scaled)


halve()
assert scaled[0].item() == 0.5

seconds = timeit.timeit(halve, number=CALLS)
print(f"{CALLS} loops, {seconds / CALLS * 1e6:.2f} usec per loop")
assert scaled[-1].item() == 0.5
