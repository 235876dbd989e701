"""Finds flaws in photos of welds by comparing patches with a bank of flawless ones.

Usage: weld_inspection.py bad | good | FIX[,FIX...]. Prints the time of one batch.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from scipy.ndimage import gaussian_filter
from torch import nn

FIXES = {
    "smooth_on_gpu": "smooth and threshold the maps on the GPU instead of with SciPy",
    "half_backbone": "run the backbone in float16 with the channels-last layout",
    "tf32": "let the float32 distance product use TF32",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
PHOTOS, SIDE, WIDTH, BANK = (64, 256, 64, 4096) if GPU else (2, 32, 8, 32)
SIGMA, RADIUS, THRESHOLD, BATCHES = 4.0, 16, 18.0, 2


def conv(inputs, outputs, size, stride=1):
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs, outputs, stride=1):
        super().__init__()
        self.first, self.second = conv(inputs, outputs, 3, stride), conv(outputs, outputs, 3)
        self.skip = conv(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x):
        return F.relu(self.second(F.relu(self.first(x))) + self.skip(x))


def stage(inputs, outputs, stride, depth):
    rest = (Residual(outputs, outputs) for _ in range(depth - 1))
    return nn.Sequential(Residual(inputs, outputs, stride), *rest)


class PatchFeatures(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(conv(3, WIDTH, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
        self.fine = nn.Sequential(stage(WIDTH, WIDTH, 1, 3), stage(WIDTH, 2 * WIDTH, 2, 4))
        self.coarse = stage(2 * WIDTH, 4 * WIDTH, 2, 6)

    def forward(self, photos):
        fine = self.fine(self.stem(photos))
        coarse = F.interpolate(F.avg_pool2d(self.coarse(fine), 3, 1, 1), scale_factor=2)
        return torch.cat([F.avg_pool2d(fine, 3, 1, 1), coarse], dim=1).permute(0, 2, 3, 1)


def build(fixes):
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if "tf32" in fixes else "highest")
    form = {}
    if "half_backbone" in fixes:
        form = {"dtype": torch.float16, "memory_format": torch.channels_last}
    with torch.device(DEVICE):
        model = PatchFeatures().eval().to(**form)
        photos = torch.randn(BATCHES, PHOTOS, 3, SIDE, SIDE)
        bank = torch.randn(BANK, 6 * WIDTH)
        taps = (-0.5 * (torch.arange(-RADIUS, RADIUS + 1) / SIGMA) ** 2).softmax(dim=0)

    def summarize(maps):
        if "smooth_on_gpu" in fixes:
            maps = F.pad(maps, (RADIUS,) * 4, mode="reflect").transpose(0, 1)
            across = taps.repeat(PHOTOS, 1, 1, 1)
            maps = F.conv2d(maps, across, groups=PHOTOS)
            maps = F.conv2d(maps, across.transpose(2, 3), groups=PHOTOS)[0]
            return torch.stack([maps.amax(dim=(1, 2)), (maps > THRESHOLD).sum(dim=(1, 2))], dim=1)
        maps = maps[:, 0].cpu().numpy()
        maps = [gaussian_filter(one, SIGMA, mode="mirror") for one in maps]
        return torch.from_numpy(np.array([[one.max(), (one > THRESHOLD).sum()] for one in maps]))

    @torch.inference_mode()
    def inspect(steps):
        findings = []
        for step in range(steps):
            patches = model(photos[step % BATCHES].to(**form)).float()
            nearest = torch.cdist(patches.flatten(0, 2), bank).amin(dim=1)
            maps = nearest.view(PHOTOS, 1, SIDE // 8, SIDE // 8)
            findings.append(summarize(F.interpolate(maps, size=SIDE, mode="bilinear")))
        if GPU:
            torch.cuda.synchronize()
        return torch.cat(findings).cpu()

    inspect(WARMUP)

    def measure():
        start = time.perf_counter()
        inspect(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
