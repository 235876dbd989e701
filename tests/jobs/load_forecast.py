"""Trains a recurrent network to forecast a day of electricity load from the last three days.

Usage: load_forecast.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "cudnn_gru": "one nn.GRU call instead of a Python loop over GRUCells",
    "fused": "fused Adam",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, HIDDEN = (128, 256) if GPU else (4, 16)
HISTORY, HORIZON, FEATURES, LAYERS = 72, 24, 16, 2
WARMUP, STEPS = (4, 20) if GPU else (1, 1)


class Forecaster(nn.Module):
    def __init__(self, whole_sequence):
        super().__init__()
        self.whole_sequence = whole_sequence
        self.embed = nn.Linear(FEATURES, HIDDEN)
        if whole_sequence:
            self.gru = nn.GRU(HIDDEN, HIDDEN, LAYERS, batch_first=True)
        else:
            self.cells = nn.ModuleList(nn.GRUCell(HIDDEN, HIDDEN) for _ in range(LAYERS))
        self.head = nn.Sequential(nn.Linear(HIDDEN, HIDDEN), nn.ReLU(), nn.Linear(HIDDEN, HORIZON))

    def encode(self, sequence):
        if self.whole_sequence:
            return self.gru(sequence)[1][-1]
        states = [sequence.new_zeros(len(sequence), HIDDEN) for _ in self.cells]
        for x in sequence.unbind(1):
            for layer, cell in enumerate(self.cells):
                x = states[layer] = cell(x, states[layer])
        return states[-1]

    def forward(self, history):
        return self.head(self.encode(torch.tanh(self.embed(history))))


def build(fixes):
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = True
    model = Forecaster("cudnn_gru" in fixes).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3, fused="fused" in fixes or None)
    histories = torch.randn(8, BATCH, HISTORY, FEATURES, device=DEVICE)
    futures = torch.randn(8, BATCH, HORIZON, device=DEVICE)

    def train(steps):
        for step in range(steps):
            loss = F.smooth_l1_loss(model(histories[step % 8]), futures[step % 8])
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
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
