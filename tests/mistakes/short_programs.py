"""A Triton kernel has one element a thread; the twin has eight."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def double(source, target, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, 2 * tl.load(source + offsets))


block = 1024 if sys.argv[1] == "good" else 128
source = torch.ones(1 << 27, dtype=torch.half, device="cuda")
target = torch.empty_like(source)
start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
for step in range(41):
    if step == 1:
        start.record()
    double[(len(source) // block,)](source, target, block)
stop.record()
stop.synchronize()
print(f"ms={start.elapsed_time(stop) / 40:.5f}")
