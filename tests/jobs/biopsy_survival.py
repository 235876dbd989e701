"""Trains an attention-pooling Cox model of survival on the tile features of biopsies.

Usage: biopsy_survival.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import numpy as np
import torch
from torch import nn

FIXES = {
    "broadcast_risk_sets": "build the risk sets with one comparison on the GPU, not two loops",
    "defer_risks": "keep the risks and the loss on the GPU until the end of the epoch",
    "fused_adam": "use the fused Adam",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
PATIENTS, TILES, FEATURES, WIDTH = (512, 1280, 1024, 512) if GPU else (8, 6, 16, 16)
BATCHES = 2


class SurvivalNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Sequential(nn.Linear(FEATURES, WIDTH), nn.ReLU(), nn.Dropout(0.25))
        self.content = nn.Sequential(nn.Linear(WIDTH, WIDTH // 2), nn.Tanh())
        self.gate = nn.Sequential(nn.Linear(WIDTH, WIDTH // 2), nn.Sigmoid())
        self.score = nn.Linear(WIDTH // 2, 1)
        self.head = nn.Sequential(nn.Linear(WIDTH, WIDTH // 2), nn.ReLU(), nn.Linear(WIDTH // 2, 1))

    def forward(self, tiles):
        x = self.project(tiles)
        shares = self.score(self.content(x) * self.gate(x)).transpose(1, 2).softmax(dim=-1)
        return self.head(shares @ x).flatten()


def cox_loss(risk, months, died, fixes):
    if "broadcast_risk_sets" in fixes:
        at_risk = (months[None, :] >= months[:, None]).float()
    else:
        months = months.cpu().numpy()
        at_risk = np.zeros((len(months), len(months)), dtype=np.float32)
        for i in range(len(months)):
            for j in range(len(months)):
                at_risk[i, j] = months[j] >= months[i]
        at_risk = torch.from_numpy(at_risk).to(risk.device)
    partial = risk - (risk.exp() * at_risk).sum(dim=1).log()
    return -(partial * died).mean()


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = SurvivalNet()
        tiles = torch.randn(BATCHES, PATIENTS, TILES, FEATURES, dtype=torch.bfloat16)
        months = torch.rand(BATCHES, PATIENTS) * 120
        died = (torch.rand(BATCHES, PATIENTS) < 0.4).float()
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-4, weight_decay=1e-5, fused=fused)

    def train(steps):
        running, risks = 0.0, []
        for step in range(steps):
            index = step % BATCHES
            with torch.autocast(DEVICE, torch.bfloat16):
                risk = model(tiles[index]).float()
            loss = cox_loss(risk, months[index], died[index], fixes)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            if "defer_risks" in fixes:
                risks.append(risk.detach())
                running = running + loss.detach()
            else:
                risks.append(risk.detach().cpu())
                running = running + loss.item()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps, torch.cat(risks).cpu().numpy()

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
