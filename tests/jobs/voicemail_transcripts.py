"""Transcribes voicemail from mel spectrograms with a CTC speech recognizer.

Usage: voicemail_transcripts.py bad | good | FIX[,FIX...]. Prints the time of one batch.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "copy_once": "bring the best symbols to the host in one copy, not one frame at a time",
    "bf16_weights": "hold the weights in bfloat16 instead of casting them under autocast",
    "pinned": "pin the spectrograms and copy them with non_blocking=True",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, FRAMES, WIDTH, LAYERS = (16, 1000, 1024, 24) if GPU else (2, 32, 64, 2)
ALPHABET = "_ abcdefghijklmnopqrstuvwxyz'.,?"
MELS, BLANK, HEADS, BATCHES = 80, 0, WIDTH // 64, 4
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class Recognizer(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(4 * MELS, WIDTH)
        self.positions = nn.Parameter(torch.randn(FRAMES // 4, WIDTH) * 0.02)
        self.layers = nn.Sequential(*(Layer() for _ in range(LAYERS)))
        self.head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, len(ALPHABET)))

    def forward(self, mels):
        x = self.project(mels.view(len(mels), -1, 4 * MELS)) + self.positions
        return self.head(self.layers(x))


def decode(logits, fixes):
    best = logits.argmax(dim=-1)
    if "copy_once" in fixes:
        best = best.tolist()
    texts = []
    for clip in range(len(best)):
        letters, previous = [], BLANK
        for frame in range(logits.shape[1]):
            if "copy_once" in fixes:
                symbol = best[clip][frame]
            else:
                symbol = best[clip][frame].item()
            if symbol not in (BLANK, previous):
                letters.append(ALPHABET[symbol])
            previous = symbol
        texts.append("".join(letters))
    return texts


def build(fixes):
    torch.manual_seed(0)
    with torch.device(DEVICE):
        model = Recognizer().eval()
    if "bf16_weights" in fixes:
        model.bfloat16()
    clips = [torch.randn(BATCH, FRAMES, MELS) for _ in range(BATCHES)]
    pinned = GPU and "pinned" in fixes
    if pinned:
        clips = [batch.pin_memory() for batch in clips]

    @torch.no_grad()
    def transcribe(steps):
        texts = []
        for step in range(steps):
            mels = clips[step % BATCHES].to(DEVICE, non_blocking=pinned)
            if "bf16_weights" in fixes:
                logits = model(mels.bfloat16())
            else:
                with torch.autocast(DEVICE, torch.bfloat16):
                    logits = model(mels)
            texts += decode(logits, fixes)
        if GPU:
            torch.cuda.synchronize()
        return texts

    transcribe(WARMUP)

    def measure():
        start = time.perf_counter()
        transcribe(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
