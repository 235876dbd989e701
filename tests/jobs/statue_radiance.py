"""Fits a neural radiance field to posed photographs of a statue.

Usage: statue_radiance.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "picked_rays": "keep the views on the GPU and make rays there, only for the sampled pixels",
    "fused_adam": "use the fused Adam",
    "defer_psnr": "add up the PSNR on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
RAYS, SAMPLES, SIZE, WIDTH, VIEWS = (4096, 96, 800, 256, 6) if GPU else (16, 8, 16, 16, 2)
FOCAL, NEAR, FAR, OCTAVES = 1.39 * SIZE, 2.0, 6.0, 12
WARMUP, STEPS = (2, 8) if GPU else (1, 2)


def stack(inputs, depth):
    layers = []
    for index in range(depth):
        layers += [nn.Linear(WIDTH if index else inputs, WIDTH), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


class Field(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("bands", 2.0 ** torch.arange(OCTAVES) / 4)
        self.front = stack(6 * OCTAVES, 4)
        self.back = stack(WIDTH + 6 * OCTAVES, 4)
        self.head = nn.Linear(WIDTH, 4)

    def forward(self, points):
        angles = (points[..., None] * self.bands).flatten(1)
        code = torch.cat([angles.sin(), angles.cos()], dim=1).bfloat16()
        with torch.autocast(DEVICE, torch.bfloat16):
            return self.head(self.back(torch.cat([self.front(code), code], dim=1))).float()


def render(field, origins, directions):
    gap = (FAR - NEAR) / SAMPLES
    jitter = torch.rand(RAYS, SAMPLES, device=DEVICE)
    depths = NEAR + (torch.arange(SAMPLES, device=DEVICE) + jitter) * gap
    points = origins[:, None] + directions[:, None] * depths[..., None]
    raw = field(points.flatten(0, 1)).view(RAYS, SAMPLES, 4)
    opacity = F.softplus(raw[..., 3]) * gap * directions.norm(dim=1, keepdim=True)
    weights = (1 - torch.exp(-opacity)) * torch.exp(opacity - opacity.cumsum(dim=1))
    return (weights[..., None] * raw[..., :3].sigmoid()).sum(dim=1)


def get_rays(pose):
    axis = np.arange(SIZE, dtype=np.float32)
    i, j = np.meshgrid(axis, axis, indexing="xy")
    camera = np.stack([(i - SIZE / 2) / FOCAL, (SIZE / 2 - j) / FOCAL, -np.ones_like(i)], -1)
    directions = np.sum(camera[..., None, :] * pose[:, :3], -1).reshape(-1, 3)
    return np.broadcast_to(pose[:, 3], directions.shape), directions


def build(fixes):
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    photos = rng.random((VIEWS, SIZE * SIZE, 3), dtype=np.float32)
    rotations = np.linalg.qr(rng.normal(size=(VIEWS, 3, 3)))[0]
    poses = np.concatenate([rotations, 4 * rotations[:, :, 2:]], axis=2).astype(np.float32)
    if "picked_rays" in fixes:
        photos, poses = torch.from_numpy(photos).to(DEVICE), torch.from_numpy(poses).to(DEVICE)
    with torch.device(DEVICE):
        field = Field()
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.Adam(field.parameters(), lr=5e-4, fused=fused)

    def sample(view):
        if "picked_rays" in fixes:
            pixels = torch.randperm(SIZE * SIZE, device=DEVICE)[:RAYS]
            x, y = (pixels % SIZE - SIZE / 2) / FOCAL, (SIZE / 2 - pixels // SIZE) / FOCAL
            camera = torch.stack([x, y, -torch.ones_like(x)], dim=1)
            pose = poses[view]
            return pose[:, 3].expand(RAYS, 3), camera @ pose[:, :3].T, photos[view, pixels]
        origins, directions = get_rays(poses[view])
        pixels = rng.permutation(SIZE * SIZE)[:RAYS]
        batch = origins[pixels], directions[pixels], photos[view, pixels]
        return [torch.from_numpy(part).to(DEVICE) for part in batch]

    def train(steps):
        psnr = 0.0
        for _ in range(steps):
            origins, directions, colors = sample(int(rng.integers(VIEWS)))
            loss = F.mse_loss(render(field, origins, directions), colors)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if "defer_psnr" in fixes:
                psnr = psnr - 10 * loss.detach().log10()
            else:
                psnr = psnr - 10 * np.log10(loss.item())
        if GPU:
            torch.cuda.synchronize()
        return float(psnr) / steps

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
