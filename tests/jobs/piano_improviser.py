"""Trains a small GPT that continues piano performances written as MIDI events.

Usage: piano_improviser.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import math
import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "sdpa": "use scaled_dot_product_attention instead of building the score matrix",
    "builtin_gelu": "use F.gelu instead of the written-out formula",
    "fused_adam": "use the fused AdamW",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, CONTEXT, WIDTH, LAYERS, HEADS = (8, 2048, 512, 6, 8) if GPU else (2, 16, 32, 2, 2)
EVENTS, PIECES, DROPOUT = 416, 256, 0.1
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def gelu(x):
    return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * torch.pow(x, 3))))


class Attention(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.register_buffer("future", torch.ones(CONTEXT, CONTEXT, dtype=torch.bool).triu(1))

    def forward(self, x):
        parts = self.qkv(x).split(WIDTH, dim=2)
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        rate = DROPOUT if self.training else 0.0
        if "sdpa" in self.fixes:
            mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=rate, is_causal=True)
        else:
            scores = q @ k.transpose(-2, -1) / math.sqrt(k.shape[-1])
            scores = scores.masked_fill(self.future, float("-inf"))
            mixed = F.dropout(F.softmax(scores, dim=-1), rate) @ v
        return self.out(mixed.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.attention = Attention(fixes)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        x = x + self.attention(self.norm1(x))
        hidden = self.up(self.norm2(x))
        if "builtin_gelu" in self.fixes:
            hidden = F.gelu(hidden, approximate="tanh")
        else:
            hidden = gelu(hidden)
        return x + self.down(hidden)


class Improviser(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.embed = nn.Embedding(EVENTS, WIDTH)
        self.positions = nn.Parameter(torch.randn(CONTEXT, WIDTH) * 0.02)
        self.blocks = nn.Sequential(*(Block(fixes) for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, EVENTS))

    def forward(self, events):
        return self.head(self.blocks(self.embed(events) + self.positions))


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = Improviser(fixes)
        pieces = torch.randint(EVENTS, (PIECES, CONTEXT + 1))
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, betas=(0.9, 0.95), fused=fused)

    def train(steps):
        running = 0.0
        for _ in range(steps):
            events = pieces[torch.randint(PIECES, (BATCH,), device=DEVICE)]
            with torch.autocast(DEVICE, torch.bfloat16):
                logits = model(events[:, :-1])
                loss = F.cross_entropy(logits.flatten(0, 1), events[:, 1:].flatten())
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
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
