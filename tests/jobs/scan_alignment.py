"""Trains a network that estimates the homography between two scans of a page.

Usage: scan_alignment.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import map_coordinates
from torch import nn
from torch.utils.data import DataLoader, Dataset

FIXES = {
    "workers": "prepare the pairs in persistent DataLoader workers",
    "bf16_channels_last": "use bfloat16 autocast and the channels-last layout",
    "pinned": "pin the batches and copy them without blocking",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
PAIRS, SIDE, WIDTH = (96, 128, 64) if GPU else (4, 32, 8)
PAGES, SHIFT = 64, SIDE // 4


def perspective(corners, moved):
    rows = []
    for (x, y), (u, v) in zip(corners, moved, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.solve(np.array(rows), moved.reshape(8)), 1).reshape(3, 3)


class ScanPairs(Dataset):
    def __init__(self):
        self.pages = np.random.default_rng(0).integers(0, 256, (PAGES, 240, 320), dtype=np.uint8)
        rows, columns = np.indices((SIDE, SIDE), dtype=float)
        self.grid = np.stack([columns, rows, np.ones_like(rows)])

    def __len__(self):
        return PAIRS * STEPS

    def __getitem__(self, index):
        rng = np.random.default_rng(torch.randint(2**31, ()).item())
        page = self.pages[index % PAGES]
        top, left = (int(rng.integers(SHIFT, size - SIDE - SHIFT)) for size in page.shape)
        corners = np.array([[0, 0], [SIDE, 0], [SIDE, SIDE], [0, SIDE]], dtype=float)
        offsets = rng.uniform(-0.75 * SHIFT, 0.75 * SHIFT, (4, 2))
        warp = perspective(corners, corners + offsets + [left, top])
        x, y, scale = np.einsum("ij,jhw->ihw", warp, self.grid)
        first = page[top : top + SIDE, left : left + SIDE]
        second = map_coordinates(page, [y / scale, x / scale], output=np.float32, order=1)
        second = np.clip(second * rng.uniform(0.7, 1.3), 0, 255)
        pair = np.stack([first, second]).astype(np.float32) / 127.5 - 1
        return torch.from_numpy(pair), torch.from_numpy(offsets.reshape(8) / SHIFT).float()


def network():
    layers, inputs = [], 2
    for outputs in (WIDTH, WIDTH, 2 * WIDTH, 2 * WIDTH):
        for _ in range(2):
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)]
            layers += [nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
            inputs = outputs
        layers.append(nn.MaxPool2d(2))
    layers += [nn.Flatten(), nn.Dropout(0.5), nn.Linear(inputs * (SIDE // 16) ** 2, 1024)]
    return nn.Sequential(*layers, nn.ReLU(inplace=True), nn.Linear(1024, 8))


def build(fixes):
    torch.manual_seed(0)
    mixed, pinned = "bf16_channels_last" in fixes, GPU and "pinned" in fixes
    layout = torch.channels_last if mixed else torch.contiguous_format
    workers = (6 if GPU else 2) if "workers" in fixes else 0
    with torch.device(DEVICE):
        model = network().to(memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    options = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": pinned}
    loader = DataLoader(ScanPairs(), batch_size=PAIRS, shuffle=True, **options)

    def train(steps):
        running = 0.0
        for step, (pairs, offsets) in enumerate(loader, 1):
            pairs = pairs.to(DEVICE, non_blocking=pinned).contiguous(memory_format=layout)
            offsets = offsets.to(DEVICE, non_blocking=pinned)
            with torch.autocast(DEVICE, torch.bfloat16, enabled=mixed):
                loss = F.mse_loss(model(pairs), offsets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if "defer_loss" in fixes:
                running = running + loss.detach()
            else:
                running = running + loss.item()
            if step == steps:
                break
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
