"""Fine-tunes low-rank adapters so that a frozen language model writes SQL queries.

Usage: sql_adapter.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

FIXES = {
    "pad_to_longest": "pad each batch to its longest example instead of the maximum length",
    "no_checkpointing": "keep the activations instead of computing them again",
    "fused_adam": "use the fused AdamW",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
WARMUP, STEPS = (2, 6) if GPU else (1, 2)
EXAMPLES, MAX_LENGTH, WIDTH, LAYERS = (24, 512, 2048, 10) if GPU else (2, 64, 32, 2)
WORDS = 32000 if GPU else 50
HEADS, RANK, ALPHA, BATCHES, PAD, IGNORE = 16, 16, 32, 2, 0, -100
DTYPE = torch.bfloat16


def linear(inputs, outputs):
    return nn.Linear(inputs, outputs, bias=False, dtype=DTYPE)


class Adapted(nn.Module):
    def __init__(self):
        super().__init__()
        self.base = linear(WIDTH, WIDTH)
        self.lora_a, self.lora_b = linear(WIDTH, RANK), linear(RANK, WIDTH)
        nn.init.zeros_(self.lora_b.weight)

    def forward(self, x):
        return self.base(x) + self.lora_b(self.lora_a(x) * (ALPHA / RANK))


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.after = (nn.LayerNorm(WIDTH, dtype=DTYPE) for _ in range(2))
        self.query, self.key, self.value = Adapted(), linear(WIDTH, WIDTH), Adapted()
        self.out = linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(linear(WIDTH, 4 * WIDTH), nn.GELU(), linear(4 * WIDTH, WIDTH))

    def forward(self, x):
        normed = self.before(x)
        parts = self.query(normed), self.key(normed), self.value(normed)
        q, k, v = (part.unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in parts)
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(self.after(x))


class Decoder(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.words = nn.Embedding(WORDS, WIDTH, dtype=DTYPE)
        self.places = nn.Embedding(MAX_LENGTH, WIDTH, dtype=DTYPE)
        self.blocks = nn.ModuleList(Block() for _ in range(LAYERS))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH, dtype=DTYPE), linear(WIDTH, WORDS))

    def forward(self, tokens):
        x = self.words(tokens) + self.places.weight[: tokens.shape[1]]
        for block in self.blocks:
            if "no_checkpointing" in self.fixes:
                x = block(x)
            else:
                x = checkpoint(block, x, use_reentrant=False)
        return self.head(x)


def collate(examples, fixes):
    if "pad_to_longest" in fixes:
        length = (max(len(example) for example in examples) + 7) // 8 * 8
    else:
        length = MAX_LENGTH
    tokens = torch.stack([F.pad(one, (0, length - len(one)), value=PAD) for one in examples])
    following = F.pad(tokens[:, 1:], (0, 1), value=PAD)
    return tokens.to(DEVICE), following.masked_fill(following == PAD, IGNORE).to(DEVICE)


def build(fixes):
    torch.manual_seed(0)
    sizes = torch.randint(MAX_LENGTH // 8, MAX_LENGTH // 3, (BATCHES, EXAMPLES)).tolist()
    batches = [collate([torch.randint(1, WORDS, (n,)) for n in row], fixes) for row in sizes]
    with torch.device(DEVICE):
        model = Decoder(fixes)
    for name, weight in model.named_parameters():
        weight.requires_grad_("lora_" in name)
    adapters = [weight for weight in model.parameters() if weight.requires_grad]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.AdamW(adapters, lr=2e-4, fused=fused)

    def train(steps):
        running = 0.0
        for step in range(steps):
            tokens, labels = batches[step % BATCHES]
            logits = model(tokens).float()
            loss = F.cross_entropy(logits.flatten(0, 1), labels.flatten(), ignore_index=IGNORE)
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(adapters, 1.0)
            optimizer.step()
            if "defer_loss" in fixes:
                running = running + loss.detach()
            else:
                running = running + loss.item()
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
