"""Adapts a vision transformer to plant species by training a new classification head.

Usage: plant_classifier.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torchvision.models import VisionTransformer

FIXES = {
    "freeze": "requires_grad_(False) on the backbone, which the optimizer never updates",
    "uint8_copy": "copy images as uint8 and normalise them on the GPU",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, SIZE, WIDTH, LAYERS = (96, 224, 768, 12) if GPU else (2, 32, 64, 1)
SPECIES = 184
WARMUP, STEPS = (3, 12) if GPU else (1, 1)


def normalise(images):
    return images.float() / 127.5 - 1


def make_batch(raw):
    images = torch.randint(256, (BATCH, 3, SIZE, SIZE), dtype=torch.uint8)
    batch = images if raw else normalise(images), torch.randint(SPECIES, (BATCH,))
    return [t.pin_memory() if GPU else t for t in batch]


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = VisionTransformer(SIZE, 16, LAYERS, WIDTH // 64, WIDTH, 4 * WIDTH)
        if "freeze" in fixes:
            model.requires_grad_(False)
        model.heads = nn.Linear(WIDTH, SPECIES)
    optimizer = torch.optim.SGD(model.heads.parameters(), lr=0.01, momentum=0.9)
    raw = "uint8_copy" in fixes
    batches = [make_batch(raw) for _ in range(2)]

    def train(steps):
        for step in range(steps):
            images, species = (t.to(DEVICE, non_blocking=True) for t in batches[step % 2])
            if raw:
                images = normalise(images)
            with torch.autocast(DEVICE, torch.bfloat16):
                loss = F.cross_entropy(model(images), species, label_smoothing=0.1)
            model.zero_grad()
            loss.backward()
            optimizer.step()
        if GPU:
            torch.cuda.synchronize()

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
