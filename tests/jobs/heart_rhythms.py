"""Trains an MLP-Mixer that labels arrhythmias in twelve-lead electrocardiograms.

Usage: heart_rhythms.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "bf16": "run the model under bfloat16 autocast",
    "grad_norm": "log the norm that clip_grad_norm_ returns instead of one item() per parameter",
    "foreach_average": "update the averaged weights with one foreach call",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, PATCHES, WIDTH, LAYERS, RECORDS = (128, 128, 640, 8, 1024) if GPU else (4, 8, 16, 2, 16)
LEADS, PATCH, RHYTHMS, DECAY = 12, 32, 24, 0.999
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def mlp(width):
    return nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width))


class MixerBlock(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.over_time, self.over_channels = mlp(PATCHES), mlp(WIDTH)

    def forward(self, x):
        x = x + self.over_time(self.norm1(x).transpose(1, 2).contiguous()).transpose(1, 2)
        return x + self.over_channels(self.norm2(x))


class RhythmNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(PATCH * LEADS, WIDTH)
        self.blocks = nn.Sequential(*(MixerBlock() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, RHYTHMS))

    def forward(self, traces):
        x = self.embed(traces.view(len(traces), PATCHES, -1))
        return self.head(self.blocks(x).mean(dim=1))


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = RhythmNet()
        traces = torch.randn(RECORDS, PATCHES * PATCH, LEADS)
        labels = (torch.rand(RECORDS, RHYTHMS) < 0.1).float()
    weights = list(model.parameters())
    average = [p.detach().clone() for p in weights]
    optimizer = torch.optim.AdamW(weights, lr=3e-4, weight_decay=0.05, fused=True)

    def train(steps):
        losses, norms = [], []
        for _ in range(steps):
            rows = torch.randint(RECORDS, (BATCH,), device=DEVICE)
            with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in fixes):
                logits = model(traces[rows])
            loss = F.binary_cross_entropy_with_logits(logits.float(), labels[rows])
            optimizer.zero_grad()
            loss.backward()
            if "grad_norm" in fixes:
                norms.append(nn.utils.clip_grad_norm_(weights, 1.0))
            else:
                norms.append(sum(p.grad.norm(2).item() ** 2 for p in weights) ** 0.5)
                nn.utils.clip_grad_norm_(weights, 1.0)
            optimizer.step()
            with torch.no_grad():
                if "foreach_average" in fixes:
                    torch._foreach_lerp_(average, weights, 1 - DECAY)
                else:
                    for kept, p in zip(average, weights, strict=True):
                        kept.copy_(DECAY * kept + (1 - DECAY) * p)
            losses.append(loss.detach())
        if GPU:
            torch.cuda.synchronize()
        return float(sum(losses)) / steps, float(sum(norms)) / steps

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
