"""Wrong: the clock is read while the additions are still queued."""

import time

import torch

STEPS = 100

x = torch.ones(1 << 26, device="cuda")
y = torch.ones_like(x)
total = torch.empty_like(x)

for _ in range(3):
    torch.add(x, y, out=total)
assert total[0].item() == 2

start = time.perf_counter()
for _ in range(STEPS):
    torch.add(x, y, out=total)
elapsed = time.perf_counter() - start

print(f"add: {elapsed / STEPS * 1e3:.4f} ms per step")
assert total[-1].item() == 2
