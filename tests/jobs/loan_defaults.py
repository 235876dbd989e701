"""Trains a feature-tokenizer transformer that predicts loan defaults from a table.

Usage: loan_defaults.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "bf16": "run the forward pass under bfloat16 autocast",
    "one_table": "look up all categorical columns in one embedding table",
    "fused_adam": "use the fused AdamW",
    "defer_metrics": "add up loss and accuracy on the GPU instead of calling item()",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
ROWS, WIDTH, LAYERS = (1024, 320, 6) if GPU else (8, 16, 1)
NUMERIC, CATEGORICAL, LEVELS, HEADS, BATCHES = 39, 24, 50, 8, 4


class Tokenizer(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.weight = nn.Parameter(torch.randn(NUMERIC, WIDTH) * 0.1)
        self.bias = nn.Parameter(torch.zeros(NUMERIC, WIDTH))
        self.summary = nn.Parameter(torch.randn(1, 1, WIDTH) * 0.1)
        if "one_table" in fixes:
            self.table = nn.Embedding(CATEGORICAL * LEVELS, WIDTH)
            self.register_buffer("offsets", torch.arange(CATEGORICAL) * LEVELS)
        else:
            self.tables = nn.ModuleList(nn.Embedding(LEVELS, WIDTH) for _ in range(CATEGORICAL))

    def forward(self, numbers, codes):
        if "one_table" in self.fixes:
            categories = self.table(codes + self.offsets)
        else:
            columns = [table(codes[:, index]) for index, table in enumerate(self.tables)]
            categories = torch.stack(columns, dim=1)
        amounts = numbers[..., None] * self.weight + self.bias
        return torch.cat([self.summary.expand(len(codes), -1, -1), amounts, categories], dim=1)


class DefaultNet(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.tokenizer = Tokenizer(fixes)
        layer = nn.TransformerEncoderLayer(
            WIDTH, HEADS, 4 * WIDTH, 0.1, "gelu", batch_first=True, norm_first=True
        )
        self.encoder = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def forward(self, numbers, codes):
        return self.head(self.encoder(self.tokenizer(numbers, codes))[:, 0]).squeeze(1)


def build(fixes):
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("highest")
    with torch.device(DEVICE):
        model = DefaultNet(fixes)
        numbers = torch.randn(BATCHES, ROWS, NUMERIC)
        codes = torch.randint(LEVELS, (BATCHES, ROWS, CATEGORICAL))
        defaulted = (torch.rand(BATCHES, ROWS) < 0.15).float()
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, weight_decay=1e-5, fused=fused)

    def train(steps):
        running, correct = 0.0, 0
        for step in range(steps):
            index = step % BATCHES
            with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in fixes):
                logits = model(numbers[index], codes[index])
                loss = F.binary_cross_entropy_with_logits(logits, defaulted[index])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            hits = ((logits > 0) == defaulted[index].bool()).sum()
            if "defer_metrics" in fixes:
                running, correct = running + loss.detach(), correct + hits
            else:
                running, correct = running + loss.item(), correct + hits.item()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps, int(correct) / (steps * ROWS)

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
