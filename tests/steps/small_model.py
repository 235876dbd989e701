"""A training step whose norm is written out in eager operations; the twin calls the fused one."""

import sys
import time

import torch

GOOD = sys.argv[1:] == ["good"]
WIDTH = 2048


class Norm(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        if GOOD:
            return torch.nn.functional.rms_norm(x, (WIDTH,), self.weight, 1e-6)
        wide = x.float()
        wide = wide * torch.rsqrt(wide.square().mean(-1, keepdim=True) + 1e-6)
        return self.weight * wide.to(x.dtype)


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = torch.nn.Linear(WIDTH, WIDTH, bias=False)
        self.norm = Norm()
        self.last = torch.nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, x):
        return self.last(self.norm(self.first(x)))


model = Model().cuda().bfloat16()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batch = torch.randn(16384, WIDTH, device="cuda", dtype=torch.bfloat16)
gradient = torch.randn_like(batch)


def step():
    model(batch).backward(gradient)
    optimizer.step()
    optimizer.zero_grad()


for _ in range(3):
    step()
torch.cuda.synchronize()
start = time.perf_counter()
for _ in range(20):
    step()
torch.cuda.synchronize()
print(f"ms={(time.perf_counter() - start) / 20 * 1e3:.4f}")
