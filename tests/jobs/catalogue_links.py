"""Trains ComplEx embeddings that predict missing links in a library's knowledge graph.

Usage: catalogue_links.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "sparse_grads": "give the entity table sparse gradients, so only the rows used are updated",
    "device_negatives": "draw the negative entities on the GPU instead of with NumPy",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
ENTITIES, RELATIONS, WIDTH, BATCH, NEGATIVES = (
    (2_500_000, 535, 256, 1024, 64) if GPU else (200, 5, 16, 8, 4)
)
BATCHES = 8
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class ComplEx(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.entity = nn.Embedding(ENTITIES, WIDTH, sparse="sparse_grads" in fixes)
        self.relation = nn.Embedding(RELATIONS, WIDTH)
        nn.init.normal_(self.entity.weight, std=0.1)
        nn.init.normal_(self.relation.weight, std=0.1)

    def forward(self, heads, relations, candidates):
        head, relation = self.entity(heads), self.relation(relations)
        tails = self.entity(candidates)
        (a, b), (c, d) = head.chunk(2, dim=1), relation.chunk(2, dim=1)
        query = torch.cat([a * c - b * d, a * d + b * c], dim=1)
        scores = torch.bmm(tails, query.unsqueeze(2)).squeeze(2)
        return scores, head.square().mean() + relation.square().mean()


def triples():
    return [torch.randint(count, (BATCH,)) for count in (ENTITIES, RELATIONS, ENTITIES)]


def build(fixes):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with torch.device(DEVICE):
        model = ComplEx(fixes)
        batches = [triples() for _ in range(BATCHES)]
    optimizer = torch.optim.Adagrad(model.parameters(), lr=0.1)

    def train(steps):
        running = 0.0
        for step in range(steps):
            heads, relations, tails = batches[step % BATCHES]
            if "device_negatives" in fixes:
                negatives = torch.randint(ENTITIES, (BATCH, NEGATIVES), device=DEVICE)
            else:
                drawn = rng.integers(ENTITIES, size=(BATCH, NEGATIVES))
                negatives = torch.from_numpy(drawn).to(DEVICE)
            candidates = torch.cat([tails[:, None], negatives], dim=1)
            scores, penalty = model(heads, relations, candidates)
            loss = -F.log_softmax(scores, dim=1)[:, 0].mean() + 0.01 * penalty
            optimizer.zero_grad()
            loss.backward()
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
