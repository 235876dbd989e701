"""Trains a small latent-diffusion UNet with PyTorch's default precision: no AMP, no TF32 matmuls.

Usage: unet_fp32.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

# An expert's fixes, best first.
FIXES = {
    "amp": "bfloat16 autocast",
    "tf32": "tensor cores for float32 matmuls",
    "sdpa": "scaled_dot_product_attention instead of a written-out one",
    "channels_last": "the layout that cuDNN computes in",
    "fused": "fused AdamW",
}
DEVICE = "cuda"
BATCH, SIZE, TIME_WIDTH = 32, 64, 512
WARMUP, STEPS = 3, 8


class ResBlock(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()
        self.norm1, self.conv1 = nn.GroupNorm(32, inputs), nn.Conv2d(inputs, outputs, 3, padding=1)
        self.norm2, self.conv2 = (
            nn.GroupNorm(32, outputs),
            nn.Conv2d(outputs, outputs, 3, padding=1),
        )
        self.time = nn.Linear(TIME_WIDTH, outputs)
        self.skip = nn.Conv2d(inputs, outputs, 1) if inputs != outputs else nn.Identity()

    def forward(self, x, t):
        h = self.conv1(F.silu(self.norm1(x))) + self.time(t)[:, :, None, None]
        return self.skip(x) + self.conv2(F.silu(self.norm2(h)))


class AttentionBlock(nn.Module):
    def __init__(self, width, sdpa):
        super().__init__()
        self.sdpa = sdpa
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 8 * width), nn.Linear(4 * width, width)

    def forward(self, image):
        x = image.flatten(2).transpose(1, 2)
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        if self.sdpa:
            mixed = F.scaled_dot_product_attention(q, k, v)
        else:
            scores = q @ k.transpose(-1, -2) * 64**-0.5
            mixed = scores.softmax(-1) @ v
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        value, gate = self.up(self.norm2(x)).chunk(2, -1)
        x = x + self.down(value * F.gelu(gate))
        return x.transpose(1, 2).reshape(image.shape)


class UNet(nn.Module):
    def __init__(self, sdpa):
        super().__init__()
        self.time = nn.Sequential(nn.Embedding(1000, TIME_WIDTH), nn.SiLU())
        self.first, self.last = nn.Conv2d(4, 128, 3, padding=1), nn.Conv2d(128, 4, 3, padding=1)
        shapes = [(128, 128), (128, 256), (256, 512), (512 + 256, 256), (256 + 128, 128)]
        self.res = nn.ModuleList(ResBlock(*shape) for shape in shapes)
        self.attention = nn.ModuleList(AttentionBlock(width, sdpa) for width in (256, 512, 256))

    def forward(self, x, timestep):
        t = self.time(timestep)
        fine = self.res[0](self.first(x), t)
        middle = self.attention[0](self.res[1](F.avg_pool2d(fine, 2), t))
        x = self.attention[1](self.res[2](F.avg_pool2d(middle, 2), t))
        x = torch.cat([F.interpolate(x, scale_factor=2), middle], 1)
        x = self.attention[2](self.res[3](x, t))
        x = torch.cat([F.interpolate(x, scale_factor=2), fine], 1)
        return self.last(self.res[4](x, t))


def build(fixes):
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = "tf32" in fixes
    layout = torch.channels_last if "channels_last" in fixes else torch.contiguous_format
    model = UNet(sdpa="sdpa" in fixes).to(DEVICE, memory_format=layout)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused="fused" in fixes or None)
    latents = torch.randn(BATCH, 4, SIZE, SIZE, device=DEVICE).contiguous(memory_format=layout)
    signal = torch.cumprod(1 - torch.linspace(1e-4, 0.02, 1000, device=DEVICE), 0)

    def train(steps):
        for _ in range(steps):
            timestep = torch.randint(1000, (BATCH,), device=DEVICE)
            noise, kept = torch.randn_like(latents), signal[timestep].view(-1, 1, 1, 1)
            noisy = kept.sqrt() * latents + (1 - kept).sqrt() * noise
            with torch.autocast(DEVICE, torch.bfloat16, enabled="amp" in fixes):
                loss = F.mse_loss(model(noisy, timestep), noise)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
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
