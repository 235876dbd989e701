"""Embeds support tickets with a BERT encoder for a semantic search index.

Usage: ticket_embeddings.py bad | good | FIX[,FIX...]. Prints the time of one batch.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from transformers import BertConfig, BertModel

FIXES = {
    "pad_longest": "pad each batch to its longest text instead of the model's maximum length",
    "bf16_weights": "keep the model in bfloat16 instead of casting under autocast",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, HIDDEN, LAYERS = (128, 768, 6) if GPU else (2, 64, 1)
VOCABULARY, MAX_LENGTH = 30522, 512
WARMUP, STEPS = (4, 16) if GPU else (1, 1)


def collate(tickets, pad_longest):
    length = max(len(ticket) for ticket in tickets) if pad_longest else MAX_LENGTH
    ids = torch.zeros(len(tickets), -(-length // 8) * 8, dtype=torch.long)
    for row, ticket in zip(ids, tickets, strict=False):
        row[: len(ticket)] = ticket
    return [t.pin_memory() if GPU else t for t in (ids, (ids != 0).long())]


def make_tickets():
    lengths = (torch.randn(BATCH) * 0.4 + 3.9).exp().clamp(8, 160).long()
    return [torch.randint(1000, VOCABULARY, (length,)) for length in lengths.tolist()]


def build(fixes):
    torch.manual_seed(0)
    batches = [collate(make_tickets(), "pad_longest" in fixes) for _ in range(4)]
    config = BertConfig(
        vocab_size=VOCABULARY,
        hidden_size=HIDDEN,
        num_hidden_layers=LAYERS,
        num_attention_heads=HIDDEN // 64,
        intermediate_size=4 * HIDDEN,
        max_position_embeddings=MAX_LENGTH,
        attn_implementation="sdpa",
    )
    with torch.device(DEVICE):
        model = BertModel(config, add_pooling_layer=False).eval()
    if "bf16_weights" in fixes:
        model = model.to(torch.bfloat16)
    index = torch.empty(4, BATCH, HIDDEN, device=DEVICE)

    @torch.no_grad()
    def embed(steps):
        for step in range(steps):
            ids, mask = (t.to(DEVICE, non_blocking=True) for t in batches[step % 4])
            with torch.autocast(DEVICE, torch.bfloat16, enabled="bf16_weights" not in fixes):
                tokens = model(input_ids=ids, attention_mask=mask).last_hidden_state
            pooled = (tokens * mask[..., None]).sum(1).float() / mask.sum(1, keepdim=True)
            index[step % 4] = F.normalize(pooled, dim=1)
        if GPU:
            torch.cuda.synchronize()

    embed(WARMUP)

    def measure():
        start = time.perf_counter()
        embed(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
