"""Trains a recurrent head over a pretrained frame encoder to spot near misses in dashcam clips.

Usage: dashcam_events.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "freeze_encoder": "stop gradients into the encoder, whose weights are never updated",
    "pinned": "pin the clips and copy them with non_blocking=True",
    "defer_metrics": "add up the loss and the hits on the GPU instead of calling item()",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
CLIPS, FRAMES, SIZE, WIDTH, LAYERS = (16, 8, 224, 768, 12) if GPU else (2, 2, 32, 64, 2)
PATCH, HEADS, EVENTS, BATCHES = 16, WIDTH // 64, 8, 2
WARMUP, STEPS = (2, 8) if GPU else (1, 2)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).chunk(3, dim=2)
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class FrameEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(3 * PATCH * PATCH, WIDTH)
        self.positions = nn.Parameter(torch.randn((SIZE // PATCH) ** 2, WIDTH) * 0.02)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)), nn.LayerNorm(WIDTH))

    def forward(self, frames):
        grid = SIZE // PATCH
        patches = frames.view(-1, grid, PATCH, grid, PATCH * 3).transpose(2, 3)
        x = self.embed(patches.reshape(len(frames), grid * grid, -1)) + self.positions
        return self.layers(x).mean(dim=1)


class EventHead(nn.Module):
    def __init__(self):
        super().__init__()
        self.gru = nn.GRU(WIDTH, WIDTH // 4, batch_first=True)
        self.classify = nn.Linear(WIDTH // 4, EVENTS)

    def forward(self, features):
        return self.classify(self.gru(features)[1][0])


def augment(video):
    gain = torch.empty(CLIPS, 1, 1, 1, 1, device=DEVICE).uniform_(0.7, 1.3)
    return (video * (gain / 127.5) - 1).flatten(0, 1).bfloat16()


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        encoder, head = FrameEncoder().bfloat16().eval(), EventHead()
    if "freeze_encoder" in fixes:
        encoder.requires_grad_(False)
    optimizer = torch.optim.AdamW(head.parameters(), lr=1e-3)
    shape = (CLIPS, FRAMES, SIZE, SIZE, 3)
    batches = [
        (torch.randint(256, shape, dtype=torch.uint8), torch.randint(EVENTS, (CLIPS,)))
        for _ in range(BATCHES)
    ]
    pinned = GPU and "pinned" in fixes
    if pinned:
        batches = [[part.pin_memory() for part in batch] for batch in batches]

    def train(steps):
        running, hits = 0.0, 0
        for step in range(steps):
            video, events = batches[step % BATCHES]
            video = video.to(DEVICE, non_blocking=pinned)
            events = events.to(DEVICE, non_blocking=pinned)
            features = encoder(augment(video))
            logits = head(features.float().view(CLIPS, FRAMES, WIDTH))
            loss = F.cross_entropy(logits, events)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            right = (logits.argmax(dim=1) == events).sum()
            if "defer_metrics" in fixes:
                running, hits = running + loss.detach(), hits + right
            else:
                running, hits = running + loss.item(), hits + right.item()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps, int(hits) / (steps * CLIPS)

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
