# Loops that the host bounds; each is timed correctly.
import time

import torch
from torch import nn

x = torch.ones(64, 64, device="cuda")


class Block(nn.Module):
    def __init__(self, depth):
        super().__init__()
        self.inner = Block(depth - 1) if depth else None
        self.w = nn.Parameter(torch.ones(64))

    def forward(self, v):
        return self.inner(v) if self.inner else torch.relu(v * self.w + 1)


model = nn.Sequential(*[Block(3) for _ in range(8)]).cuda()


def infer():
    with torch.no_grad():
        model(x)


def timed(name, count, work):
    for _ in range(20):
        work()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        work()
    torch.cuda.synchronize()
    print(f"{name} time: {(time.perf_counter() - start) * 1e3:.4f} ms")


timed("A add", 20000, lambda: x.add_(1))
timed("B item", 4000, lambda: x.sum().item())
timed("C infer", 400, infer)
timed("D backward", 100, lambda: model(x).sum().backward())
timed("E upload", 4000, lambda: torch.tensor([1.0], device="cuda"))
