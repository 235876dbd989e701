"""Trains a neural speech codec with a residual vector quantizer.

Usage: speech_codec.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "matmul_distance": "find the nearest code with a matrix product, not a broadcast difference",
    "bf16": "run the encoder and the decoder under bfloat16 autocast",
    "defer_usage": "mark the used codes on the GPU instead of collecting them in Python sets",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, SAMPLES, WIDTH, CODES, DIM, STAGES = (
    (32, 16384, 64, 1024, 64, 8) if GPU else (2, 256, 4, 16, 8, 2)
)
RECORDINGS = 8 * BATCH
WARMUP, STEPS = (2, 8) if GPU else (1, 2)


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.body = nn.Sequential(
            nn.ELU(), nn.Conv1d(width, width, 7, padding=3), nn.ELU(), nn.Conv1d(width, width, 1)
        )

    def forward(self, x):
        return x + self.body(x)


class Quantizer(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.books = nn.ParameterList(torch.randn(CODES, DIM) * 0.02 for _ in range(STAGES))

    @torch.no_grad()
    def nearest(self, vectors, book):
        if "matmul_distance" in self.fixes:
            distances = torch.addmm(book.square().sum(dim=1), vectors, book.T, alpha=-2)
        else:
            distances = ((vectors[:, None] - book[None]) ** 2).sum(dim=2)
        return distances.argmin(dim=1)

    def forward(self, vectors):
        rest, loss, codes = vectors.detach(), 0.0, []
        for book in self.books:
            codes.append(self.nearest(rest, book))
            chosen = book.index_select(0, codes[-1])
            loss = loss + F.mse_loss(chosen, rest)
            rest = rest - chosen.detach()
        quantized = vectors - rest
        loss = loss + 0.25 * F.mse_loss(vectors, quantized.detach())
        return quantized, loss, torch.stack(codes)


class Codec(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        down, up = [], []
        for inputs, outputs in ((1, 2 * WIDTH), (2 * WIDTH, 4 * WIDTH), (4 * WIDTH, 8 * WIDTH)):
            down = [*down, nn.Conv1d(inputs, outputs, 8, 4, 2), Residual(outputs)]
            up = [Residual(outputs), nn.ConvTranspose1d(outputs, inputs, 8, 4, 2), *up]
        self.encoder = nn.Sequential(*down, nn.Conv1d(8 * WIDTH, DIM, 1))
        self.quantizer = Quantizer(fixes)
        self.decoder = nn.Sequential(nn.Conv1d(DIM, 8 * WIDTH, 1), *up)

    def forward(self, audio):
        with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in self.fixes):
            latents = self.encoder(audio)
        quantized, loss, codes = self.quantizer(latents.float().transpose(1, 2).reshape(-1, DIM))
        with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in self.fixes):
            decoded = self.decoder(quantized.view(len(audio), -1, DIM).transpose(1, 2))
        return loss + F.l1_loss(decoded.float(), audio), codes


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = Codec(fixes)
        recordings = torch.randn(RECORDINGS, 1, SAMPLES) * 0.3
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-4, fused=True)

    def train(steps):
        running = 0.0
        if "defer_usage" in fixes:
            used = torch.zeros(STAGES, CODES, device=DEVICE)
        else:
            used = [set() for _ in range(STAGES)]
        for _ in range(steps):
            loss, codes = model(recordings[torch.randint(RECORDINGS, (BATCH,), device=DEVICE)])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            running = running + loss.detach()
            if "defer_usage" in fixes:
                used.scatter_(1, codes, 1.0)
            else:
                for stage in range(STAGES):
                    used[stage].update(codes[stage].unique().tolist())
        if GPU:
            torch.cuda.synchronize()
        alive = int(used.sum()) if "defer_usage" in fixes else sum(map(len, used))
        return float(running) / steps, alive / (STAGES * CODES)

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
