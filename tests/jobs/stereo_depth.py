"""Trains a network that estimates disparity from a pair of stereo images.

Usage: stereo_depth.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

FIXES = {
    "workers": "load and augment the pairs in DataLoader worker processes",
    "pinned": "pin the batches and copy them with non_blocking",
    "bf16_nhwc": "use bfloat16 autocast with channels_last",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, HEIGHT, WIDTH, BASE, WORKERS = (8, 256, 384, 64, 10) if GPU else (2, 32, 32, 8, 2)
SCENES, MARGIN = 8, 48
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class StereoPairs(Dataset):
    def __init__(self):
        rng = np.random.default_rng(0)
        size = HEIGHT + MARGIN, WIDTH + MARGIN
        self.views = rng.integers(256, size=(SCENES, 2, *size, 3), dtype=np.uint8)
        self.disparity = rng.random((SCENES, *size), dtype=np.float32) * 96

    def __len__(self):
        return 35454

    @staticmethod
    def jitter(image, rng):
        image = (image.astype(np.float32) / 255) ** rng.uniform(0.8, 1.2)
        image = image * rng.uniform(0.8, 1.2, 3).astype(np.float32)
        mean = image.mean()
        image = np.clip((image - mean) * rng.uniform(0.8, 1.2) + mean, 0, 1)
        image = (image - 0.45) / 0.225
        return torch.from_numpy(np.ascontiguousarray(image.transpose(2, 0, 1)))

    def __getitem__(self, index):
        rng = np.random.default_rng(index)
        y, x = rng.integers(MARGIN, size=2)
        rows, columns = slice(y, y + HEIGHT), slice(x, x + WIDTH)
        left, right = self.views[index % SCENES, :, rows, columns]
        disparity = torch.from_numpy(self.disparity[index % SCENES, None, rows, columns].copy())
        return self.jitter(left, rng), self.jitter(right, rng), disparity


def stage(inputs, outputs, stride):
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
        nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(0.1, inplace=True),
    )


class DispNet(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [BASE, 2 * BASE, 4 * BASE, 8 * BASE]
        self.down = nn.ModuleList(
            stage(a, b, 2) for a, b in zip([6, *widths], widths, strict=False)
        )
        back = widths[::-1]
        self.grow = nn.ModuleList(nn.ConvTranspose2d(a, a // 2, 4, 2, 1) for a in back[:-1])
        self.up = nn.ModuleList(stage(a, a // 2, 1) for a in back[:-1])
        self.head = nn.Conv2d(BASE, 1, 3, padding=1)

    def forward(self, x):
        skips = []
        for layer in self.down:
            x = layer(x)
            skips.append(x)
        for grow, layer, skip in zip(self.grow, self.up, skips[-2::-1], strict=True):
            x = layer(torch.cat([grow(x), skip], dim=1))
        return F.interpolate(self.head(x).float(), scale_factor=2, mode="bilinear")


def epochs(loader):
    while True:
        yield from loader


def build(fixes):
    torch.manual_seed(0)
    half, pinned = "bf16_nhwc" in fixes, GPU and "pinned" in fixes
    layout = torch.channels_last if half else torch.contiguous_format
    with torch.device(DEVICE):
        model = DispNet().to(memory_format=layout)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4)
    workers = WORKERS if "workers" in fixes else 0
    loader = DataLoader(
        StereoPairs(), BATCH, shuffle=True, drop_last=True, num_workers=workers, pin_memory=pinned
    )
    batches = epochs(loader)

    def train(steps):
        running = 0.0
        for _ in range(steps):
            batch = next(batches)
            left, right, disparity = (part.to(DEVICE, non_blocking=pinned) for part in batch)
            pair = torch.cat([left, right], dim=1).contiguous(memory_format=layout)
            with torch.autocast(DEVICE, torch.bfloat16, enabled=half):
                loss = F.smooth_l1_loss(model(pair), disparity)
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
