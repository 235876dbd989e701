"""Trains a policy and value network on positions from chess games.

Usage: chess_moves.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "bf16": "run the forward pass under bfloat16 autocast",
    "fused_adam": "use the fused AdamW",
    "defer_metrics": "add up loss and accuracy on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, WIDTH, LAYERS, HEADS = (256, 512, 10, 8) if GPU else (4, 16, 2, 2)
SQUARES, PLANES, BATCHES = 64, 112, 2
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).view(len(x), SQUARES, 3, HEADS, -1).unbind(2)
        mixed = F.scaled_dot_product_attention(*(part.transpose(1, 2) for part in parts))
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class ChessNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Linear(PLANES, WIDTH)
        self.square = nn.Parameter(torch.randn(SQUARES, WIDTH) * 0.02)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.norm = nn.LayerNorm(WIDTH)
        self.origin, self.target = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)
        self.value = nn.Sequential(nn.Linear(WIDTH, 128), nn.ReLU(), nn.Linear(128, 3))

    def forward(self, boards):
        x = self.norm(self.blocks(self.embed(boards) + self.square))
        moves = self.origin(x) @ self.target(x).transpose(1, 2) / WIDTH**0.5
        return moves.flatten(1), self.value(x.mean(dim=1))


def positions():
    boards = (torch.rand(BATCH, SQUARES, PLANES) < 0.05).float()
    played = torch.randint(SQUARES * SQUARES, (BATCH,))
    illegal = (torch.rand(BATCH, SQUARES * SQUARES) > 0.008).scatter(1, played[:, None], False)
    return boards, illegal, played, torch.randint(3, (BATCH,))


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = ChessNet()
        batches = [positions() for _ in range(BATCHES)]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, fused=fused)

    def train(steps):
        running, correct = 0.0, 0
        for step in range(steps):
            boards, illegal, played, result = batches[step % BATCHES]
            with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16" in fixes):
                moves, value = model(boards)
                moves = moves.masked_fill(illegal, -1e4)
                loss = F.cross_entropy(moves, played) + F.cross_entropy(value, result)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            hits = (moves.argmax(dim=1) == played).sum()
            if "defer_metrics" in fixes:
                running, correct = running + loss.detach(), correct + hits
            else:
                running, correct = running + loss.item(), correct + hits.item()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps, int(correct) / (steps * BATCH)

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
