"""Trains a click-through model on hashed categorical features and a few counters.

Usage: ad_clicks.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "sparse_table": "give the embedding table sparse gradients and update it with SparseAdam",
    "tf32": "let the float32 matrix products use TF32",
    "pinned": "pin the batches and copy them with non_blocking=True",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, BUCKETS, DIM, HIDDEN = (16384, 500_000, 64, 1024) if GPU else (16, 50, 4, 32)
FIELDS, COUNTERS, SHARDS = 26, 16, 4
WARMUP, STEPS = (2, 10) if GPU else (1, 2)


class ClickModel(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.table = nn.Embedding(FIELDS * BUCKETS, DIM, sparse="sparse_table" in fixes)
        nn.init.normal_(self.table.weight, std=0.01)
        self.register_buffer("offsets", torch.arange(FIELDS) * BUCKETS)
        self.tower = nn.Sequential(
            nn.Linear(FIELDS * DIM + COUNTERS, HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, HIDDEN // 2),
            nn.ReLU(),
            nn.Linear(HIDDEN // 2, HIDDEN // 4),
            nn.ReLU(),
            nn.Linear(HIDDEN // 4, 1),
        )

    def forward(self, ids, counters):
        vectors = self.table(ids + self.offsets).flatten(1)
        features = torch.cat([vectors, counters.log1p()], dim=1)
        return self.tower(features).squeeze(1)


def impressions():
    ids = torch.randint(BUCKETS, (BATCH, FIELDS))
    counters = torch.rand(BATCH, COUNTERS) * 20
    return ids, counters, (torch.rand(BATCH) < 0.05).float()


def build(fixes):
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if "tf32" in fixes else "highest")
    with torch.device(DEVICE):
        model = ClickModel(fixes)
    if "sparse_table" in fixes:
        optimizers = [
            torch.optim.SparseAdam(model.table.parameters(), lr=1e-3),
            torch.optim.Adam(model.tower.parameters(), lr=1e-3),
        ]
    else:
        optimizers = [torch.optim.Adam(model.parameters(), lr=1e-3)]
    shards = [impressions() for _ in range(SHARDS)]
    pinned = GPU and "pinned" in fixes
    if pinned:
        shards = [[part.pin_memory() for part in shard] for shard in shards]

    def train(steps):
        running = 0.0
        for step in range(steps):
            shard = shards[step % SHARDS]
            ids, counters, clicks = (part.to(DEVICE, non_blocking=pinned) for part in shard)
            loss = F.binary_cross_entropy_with_logits(model(ids, counters), clicks)
            model.zero_grad()
            loss.backward()
            for optimizer in optimizers:
                optimizer.step()
            if "defer_loss" in fixes:
                running = running + loss.detach()
            else:
                running = running + loss.item()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
