"""Trains a DLRM with Adagrad. Its tables get dense gradients, so each step updates every row.

Usage: dlrm_step.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

# An expert's fixes, best first.
FIXES = {
    "sparse": "sparse gradients, which leave Adagrad's result the same",
    "tf32": "tensor cores for the MLPs",
    "pin": "pinned batches and non-blocking copies",
}
DEVICE = "cuda"
TABLES, ROWS, WIDTH, BAG, BATCH = 8, 2_000_000, 64, 4, 8192
WARMUP, STEPS = 5, 30


def mlp(*sizes):
    layers = []
    for inputs, outputs in zip(sizes, sizes[1:], strict=False):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class Dlrm(nn.Module):
    def __init__(self, sparse):
        super().__init__()
        self.tables = nn.ModuleList(
            nn.EmbeddingBag(ROWS, WIDTH, mode="sum", sparse=sparse) for _ in range(TABLES)
        )
        self.register_buffer("pairs", torch.tril_indices(TABLES + 1, TABLES + 1, -1))
        self.bottom = mlp(13, 512, 256, WIDTH)
        self.top = mlp(WIDTH + self.pairs.shape[1], 1024, 1024, 512, 256, 1)

    def forward(self, dense, ids):
        x = self.bottom(dense)
        features = torch.stack(
            [x] + [table(i) for table, i in zip(self.tables, ids, strict=False)], 1
        )
        products = torch.bmm(features, features.transpose(1, 2))
        return self.top(torch.cat([x, products[:, self.pairs[0], self.pairs[1]]], 1)).squeeze(1)


def make_batch():
    ids = (torch.rand(TABLES, BATCH, BAG) ** 4 * (ROWS - 1)).long()  # A few rows are popular.
    return torch.randn(BATCH, 13), ids, (torch.rand(BATCH) < 0.25).float()


def build(fixes):
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = "tf32" in fixes
    with torch.device(DEVICE):
        model = Dlrm(sparse="sparse" in fixes)
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.01)
    pin = "pin" in fixes
    batches = [[t.pin_memory() if pin else t for t in make_batch()] for _ in range(8)]

    def train(steps):
        for step in range(steps):
            dense, ids, clicks = (t.to(DEVICE, non_blocking=pin) for t in batches[step % 8])
            loss = F.binary_cross_entropy_with_logits(model(dense, ids), clicks)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        torch.cuda.synchronize()

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
