"""Finds where the speaker changes in a meeting, from x-vectors of sliding windows.

Usage: meeting_speakers.py bad | good | FIX[,FIX...]. Prints the time of one inference step.
"""

import os
import sys
import time

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "batch_windows": "embed all windows of a recording in one batch instead of one at a time",
    "half": "run the network in float16",
    "no_grad": "run under inference_mode",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WINDOWS, CHANNELS, POOLED, EMBEDDING = (80, 1024, 1536, 256) if GPU else (4, 16, 24, 8)
MELS, WINDOW, HOP, RECORDINGS = 80, 200, 75, 2
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def tdnn(inputs, outputs, kernel, dilation=1):
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, dilation=dilation), nn.ReLU(), nn.BatchNorm1d(outputs)
    )


class XVector(nn.Module):
    def __init__(self):
        super().__init__()
        self.frames = nn.Sequential(
            tdnn(MELS, CHANNELS, 5),
            tdnn(CHANNELS, CHANNELS, 1),
            tdnn(CHANNELS, CHANNELS, 3, 2),
            tdnn(CHANNELS, CHANNELS, 1),
            tdnn(CHANNELS, CHANNELS, 3, 3),
            tdnn(CHANNELS, CHANNELS, 1),
            tdnn(CHANNELS, CHANNELS, 3, 3),
            tdnn(CHANNELS, POOLED, 1),
        )
        self.segment = nn.Linear(2 * POOLED, EMBEDDING)

    def forward(self, mels):
        x = self.frames(mels - mels.mean(dim=2, keepdim=True))
        statistics = torch.cat(torch.std_mean(x, dim=2), dim=1)
        return F.normalize(self.segment(statistics).float(), dim=1)


def speaker_changes(vectors):
    similarity = (vectors[1:] * vectors[:-1]).sum(axis=1)
    return np.flatnonzero(similarity < similarity.mean() - similarity.std()) * HOP / 100


def build(fixes):
    torch.manual_seed(0)
    dtype = torch.float16 if "half" in fixes else torch.float32
    with torch.device(DEVICE):
        model = XVector().to(dtype).eval()
    recordings = [torch.randn(MELS, WINDOW + (WINDOWS - 1) * HOP) for _ in range(RECORDINGS)]

    def embed(recording):
        mels = recording.to(DEVICE).to(dtype)
        if "batch_windows" in fixes:
            windows = mels.unfold(1, WINDOW, HOP).transpose(0, 1).contiguous()
            return model(windows).detach().cpu().numpy()
        vectors = []
        for start in range(0, mels.size(1) - WINDOW + 1, HOP):
            vector = model(mels[None, :, start : start + WINDOW])
            vectors.append(vector[0].detach().cpu().numpy())
        return np.stack(vectors)

    def diarize(steps):
        changes = []
        with torch.inference_mode("no_grad" in fixes):
            for step in range(steps):
                changes.append(speaker_changes(embed(recordings[step % RECORDINGS])))
        if GPU:
            torch.cuda.synchronize()
        return changes

    diarize(WARMUP)

    def measure():
        start = time.perf_counter()
        diarize(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
