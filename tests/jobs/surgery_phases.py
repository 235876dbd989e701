"""Trains a model that labels each second of an operation's video with its surgical phase.

Usage: surgery_phases.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "sdpa": "use scaled_dot_product_attention instead of the written-out attention",
    "gelu": "use F.gelu instead of the written-out tanh formula",
    "fused_adam": "use the fused AdamW",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
VIDEOS, SECONDS, FEATURES, WIDTH, LAYERS = (6, 2048, 2048, 512, 6) if GPU else (2, 16, 8, 32, 2)
HEADS, PHASES, DROPOUT, BATCHES = 8, 7, 0.1, 2
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def gelu(x):
    return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x.pow(3))))


class Block(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).view(len(x), SECONDS, 3, HEADS, -1).unbind(2)
        q, k, v = (part.transpose(1, 2) for part in parts)
        if "sdpa" in self.fixes:
            mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=DROPOUT * self.training)
        else:
            scores = q @ k.transpose(-2, -1) / q.size(-1) ** 0.5
            mixed = F.dropout(scores.softmax(dim=-1), DROPOUT, self.training) @ v
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        hidden = self.up(self.norm2(x))
        hidden = F.gelu(hidden, approximate="tanh") if "gelu" in self.fixes else gelu(hidden)
        return x + self.down(hidden)


class PhaseNet(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.project = nn.Linear(FEATURES, WIDTH)
        self.position = nn.Parameter(torch.randn(SECONDS, WIDTH) * 0.02)
        self.blocks = nn.Sequential(*(Block(fixes) for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, PHASES))

    def forward(self, frames):
        return self.head(self.blocks(self.project(frames) + self.position))


def operations():
    phases = torch.randint(PHASES, (VIDEOS, SECONDS)).sort(dim=1).values
    return torch.randn(VIDEOS, SECONDS, FEATURES), phases


def segmentation_loss(logits, phases):
    logp = logits.float().log_softmax(dim=-1)
    flicker = (logp[:, 1:] - logp[:, :-1].detach()).square().clamp(max=16).mean()
    return F.nll_loss(logp.flatten(0, 1), phases.flatten()) + 0.15 * flicker


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = PhaseNet(fixes)
        batches = [operations() for _ in range(BATCHES)]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-4, fused=fused)

    def train(steps):
        running = 0.0
        for step in range(steps):
            frames, phases = batches[step % BATCHES]
            with torch.autocast(DEVICE, torch.bfloat16):
                loss = segmentation_loss(model(frames), phases)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            running = running + loss.detach()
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
