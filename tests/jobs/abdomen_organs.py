"""Trains a 3D U-Net that outlines organs in patches of abdominal CT scans.

Usage: abdomen_organs.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "gpu_dice": "count the Dice overlaps on the GPU instead of in NumPy",
    "channels_last": "keep the model and the scans in channels_last_3d",
    "pinned": "pin the patches and copy them with non_blocking=True",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, SIZE, WIDTH = (4, 64, 32) if GPU else (2, 8, 4)
ORGANS, BATCHES = 8, 3
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def stage(inputs, outputs, stride=1):
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
        nn.Conv3d(outputs, outputs, 3, 1, 1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.down1 = stage(1, WIDTH)
        self.down2 = stage(WIDTH, 2 * WIDTH, 2)
        self.bottom = stage(2 * WIDTH, 4 * WIDTH, 2)
        self.grow2 = nn.ConvTranspose3d(4 * WIDTH, 2 * WIDTH, 2, 2, bias=False)
        self.up2 = stage(4 * WIDTH, 2 * WIDTH)
        self.grow1 = nn.ConvTranspose3d(2 * WIDTH, WIDTH, 2, 2, bias=False)
        self.up1 = stage(2 * WIDTH, WIDTH)
        self.head = nn.Conv3d(WIDTH, ORGANS, 1)

    def forward(self, scans):
        fine = self.down1(scans)
        coarse = self.down2(fine)
        x = self.up2(torch.cat([self.grow2(self.bottom(coarse)), coarse], dim=1))
        return self.head(self.up1(torch.cat([self.grow1(x), fine], dim=1)))


def dice(logits, masks, fixes):
    if "gpu_dice" in fixes:
        organs = torch.arange(1, ORGANS, device=DEVICE)[:, None]
        found, true = logits.argmax(dim=1).flatten() == organs, masks.flatten() == organs
        return (2 * (found & true).sum(1) / (found.sum(1) + true.sum(1) + 1e-6)).mean()
    guesses = np.argmax(logits.detach().float().cpu().numpy(), axis=1)
    truth = masks.cpu().numpy()
    scores = []
    for organ in range(1, ORGANS):
        found, true = guesses == organ, truth == organ
        scores.append(2 * np.sum(found & true) / (np.sum(found) + np.sum(true) + 1e-6))
    return np.mean(scores)


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = UNet()
    layout = torch.contiguous_format
    if "channels_last" in fixes:
        layout = torch.channels_last_3d
        model.to(memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.99, nesterov=True)
    volume = (SIZE, SIZE, SIZE)
    batches = [
        (torch.randn(BATCH, 1, *volume), torch.randint(ORGANS, (BATCH, *volume)))
        for _ in range(BATCHES)
    ]
    pinned = GPU and "pinned" in fixes
    if pinned:
        batches = [[part.pin_memory() for part in batch] for batch in batches]

    def train(steps):
        running, overlap = 0.0, 0.0
        for step in range(steps):
            scans, masks = batches[step % BATCHES]
            scans = scans.to(DEVICE, non_blocking=pinned)
            masks = masks.to(DEVICE, non_blocking=pinned)
            with torch.autocast(DEVICE, torch.bfloat16):
                logits = model(scans.to(memory_format=layout))
            loss = F.cross_entropy(logits.float(), masks)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            running = running + loss.detach()
            overlap = overlap + dice(logits, masks, fixes)
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps, float(overlap) / steps

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
