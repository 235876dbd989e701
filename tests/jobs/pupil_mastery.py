"""Trains a knowledge-tracing model that predicts whether a pupil gets the next exercise right.

Usage: pupil_mastery.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "pad_to_longest": "pad each batch to its longest history instead of to the model's maximum",
    "auc_at_end": "keep the predictions on the GPU and compute the AUC once, not in every step",
    "fused_adam": "use the fused AdamW",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
PUPILS, MAX_LENGTH, WIDTH, LAYERS, EXERCISES = (
    (192, 512, 512, 4, 13524) if GPU else (4, 48, 32, 1, 50)
)
HEADS, BATCHES = 8, 2
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH), nn.Dropout(0.1)
        )

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).unflatten(2, (3, HEADS, -1)).unbind(2)
        q, k, v = (part.transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.norm2(x))


class Tracer(nn.Module):
    def __init__(self):
        super().__init__()
        self.exercise = nn.Embedding(EXERCISES, WIDTH, padding_idx=0)
        self.previous = nn.Embedding(3, WIDTH)
        self.position = nn.Parameter(torch.randn(MAX_LENGTH, WIDTH) * 0.02)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 1))

    def forward(self, exercises, answers):
        previous = F.pad(answers[:, :-1], (1, 0), value=2)
        x = self.exercise(exercises) + self.previous(previous) + self.position[: answers.size(1)]
        return self.head(self.blocks(x)).squeeze(2)


def histories(rng):
    lengths = rng.gamma(5, 11 if GPU else 2, PUPILS).astype(int).clip(3, MAX_LENGTH)
    return [(rng.integers(1, EXERCISES, n), rng.random(n) < 0.65) for n in lengths]


def collate(pupils, fixes):
    length = MAX_LENGTH
    if "pad_to_longest" in fixes:
        length = min(length, (max(len(asked) for asked, _ in pupils) + 7) // 8 * 8)
    batch = np.zeros((2, len(pupils), length), dtype=np.int64)
    for row, (asked, right) in enumerate(pupils):
        batch[0, row, : len(asked)] = asked
        batch[1, row, : len(asked)] = right
    batch = torch.from_numpy(batch)
    return batch.pin_memory() if GPU else batch


def auc(scores, answers, mask):
    scores, answers = scores[mask], answers[mask]
    ranks = scores.argsort().argsort() + 1
    right = answers.sum()
    wins = (ranks * answers).sum() - right * (right + 1) / 2
    return float(wins / (right * (len(answers) - right)))


def build(fixes):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with torch.device(DEVICE):
        model = Tracer()
    groups = [histories(rng) for _ in range(BATCHES)]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-4, fused=fused)

    def train(steps):
        kept, aucs = [], []
        for step in range(steps):
            batch = collate(groups[step % BATCHES], fixes)
            exercises, answers = batch.to(DEVICE, non_blocking=True)
            mask = exercises != 0
            with torch.autocast(DEVICE, torch.bfloat16):
                logits = model(exercises, answers).float()
            losses = F.binary_cross_entropy_with_logits(logits, answers.float(), reduction="none")
            loss = (losses * mask).sum() / mask.sum()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            outcome = logits.detach().flatten(), answers.flatten(), mask.flatten()
            if "auc_at_end" in fixes:
                kept.append(outcome)
            else:
                aucs.append(auc(*(part.cpu() for part in outcome)))
        if kept:
            aucs.append(auc(*(torch.cat(parts) for parts in zip(*kept, strict=True))))
        if GPU:
            torch.cuda.synchronize()
        return sum(aucs) / len(aucs)

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
