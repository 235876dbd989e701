"""Trains a transformer that marks the arrival of P and S waves in seismograms.

Usage: quake_picker.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "sdpa": "use scaled_dot_product_attention instead of the written-out attention",
    "position_buffer": "keep the position table on the GPU instead of making it in each call",
    "foreach_average": "update the averaged weights with one foreach call",
    "fused_adam": "use the fused AdamW",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
TRACES, FRAMES, WIDTH, LAYERS = (20, 1536, 384, 6) if GPU else (2, 16, 24, 1)
HEADS, STRIDE, PHASES, BATCHES, DECAY, DROPOUT = 6, 8, 3, 2, 0.999, 0.1


def sinusoids(length):
    angles = torch.arange(length)[:, None] * 10000 ** (-torch.arange(0, WIDTH, 2) / WIDTH)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class Block(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.norm = nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        parts = self.qkv(self.norm(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        rate = DROPOUT if self.training else 0.0
        if "sdpa" in self.fixes:
            mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=rate)
        else:
            scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
            mixed = F.dropout(scores.softmax(dim=-1), rate) @ v
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Picker(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.stem = nn.Conv1d(3, WIDTH, 2 * STRIDE, STRIDE, STRIDE // 2)
        self.blocks = nn.Sequential(*(Block(fixes) for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, STRIDE * PHASES))
        if "position_buffer" in fixes:
            self.register_buffer("positions", sinusoids(FRAMES))

    def forward(self, waves):
        x = F.gelu(self.stem(waves)).transpose(1, 2).contiguous()
        if "position_buffer" in self.fixes:
            x = x + self.positions
        else:
            x = x + sinusoids(x.shape[1]).to(x.device)
        return self.head(self.blocks(x)).reshape(len(x), -1, PHASES)


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = Picker(fixes)
        waves = torch.randn(BATCHES, TRACES, 3, FRAMES * STRIDE)
        picks = torch.randn(BATCHES, TRACES, FRAMES * STRIDE, PHASES).softmax(dim=-1)
    weights = list(model.parameters())
    averaged = [weight.detach().clone() for weight in weights]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(weights, lr=3e-4, fused=fused)

    @torch.no_grad()
    def update_average():
        if "foreach_average" in fixes:
            torch._foreach_lerp_(averaged, weights, 1 - DECAY)
        else:
            for mean, weight in zip(averaged, weights, strict=True):
                mean.copy_(DECAY * mean + (1 - DECAY) * weight)

    def train(steps):
        running = 0.0
        for step in range(steps):
            with torch.autocast(DEVICE, torch.bfloat16):
                logits = model(waves[step % BATCHES])
            loss = -(picks[step % BATCHES] * logits.float().log_softmax(dim=-1)).sum(-1).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            update_average()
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
