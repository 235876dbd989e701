"""Trains a reward model on pairs of preferred and rejected chat answers.

Usage: answer_reward.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

FIXES = {
    "pad_to_batch": "pad to the longest answer in the batch instead of the model's context",
    "keep_activations": "turn off activation checkpointing, since the model fits in memory",
    "fused_adam": "use the fused AdamW",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
PAIRS, CONTEXT, WIDTH, LAYERS, VOCAB = (16, 1024, 1024, 8, 32000) if GPU else (2, 64, 64, 2, 100)
SHORTEST, LONGEST, MULTIPLE = (120, 320, 64) if GPU else (6, 20, 8)
HEADS, PAD, BATCHES = WIDTH // 64, 0, 8
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.out = nn.Linear(WIDTH, WIDTH, bias=False)
        self.up = nn.Linear(WIDTH, 4 * WIDTH, bias=False)
        self.down = nn.Linear(4 * WIDTH, WIDTH, bias=False)

    def forward(self, x):
        parts = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class RewardModel(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.tokens = nn.Embedding(VOCAB, WIDTH, padding_idx=PAD)
        self.positions = nn.Parameter(torch.randn(CONTEXT, WIDTH) * 0.02)
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.score = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 1))

    def forward(self, ids):
        x = self.tokens(ids) + self.positions[: ids.shape[1]]
        for block in self.blocks:
            if "keep_activations" in self.fixes:
                x = block(x)
            else:
                x = checkpoint(block, x, use_reentrant=False)
        last = (ids != PAD).sum(dim=1) - 1
        return self.score(x[torch.arange(len(ids), device=ids.device), last]).squeeze(1)


def collate(answers, fixes):
    length = CONTEXT
    if "pad_to_batch" in fixes:
        length = -(-max(len(answer) for answer in answers) // MULTIPLE) * MULTIPLE
    ids = torch.full((len(answers), length), PAD, pin_memory=GPU)
    for row, answer in zip(ids, answers, strict=True):
        row[: len(answer)] = answer
    return ids


def build(fixes):
    torch.manual_seed(0)
    lengths = torch.randint(SHORTEST, LONGEST + 1, (BATCHES, 2 * PAIRS)).tolist()
    batches = [[torch.randint(1, VOCAB, (n,)) for n in batch] for batch in lengths]
    with torch.device(DEVICE):
        model = RewardModel(fixes)
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=fused)

    def train(steps):
        running = 0.0
        for step in range(steps):
            ids = collate(batches[step % BATCHES], fixes).to(DEVICE, non_blocking=True)
            with torch.autocast(DEVICE, torch.bfloat16):
                preferred, rejected = model(ids).float().chunk(2)
            loss = -F.logsigmoid(preferred - rejected).mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            running = running + loss.detach()
        if GPU:
            torch.cuda.synchronize()
        return float(running) / steps

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
