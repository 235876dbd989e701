"""Launches a Triton kernel three times. It has no guard, so importing it would run it."""

import torch
import triton
import triton.language as tl

SHIFT = tl.constexpr(0.5)


@triton.jit
def shifted(x, y, count, stride, BLOCK: tl.constexpr):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + places * stride, places < count)
    tl.store(y + places, values + SHIFT, places < count)


x = torch.ones(1 << 24, device="cuda", dtype=torch.half)
y = torch.empty_like(x)
for _ in range(3):
    shifted[(len(x) // 128,)](x, y, len(x), 1, BLOCK=128)
torch.cuda.synchronize()
print("the program ran")
