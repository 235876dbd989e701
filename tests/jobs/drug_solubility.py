"""Trains a message-passing network that predicts how soluble a molecule is.

Usage: drug_solubility.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn

FIXES = {
    "scatter_readout": "pool all molecules with one index_add instead of one mask for each",
    "tf32": "let the float32 matrix products use TF32",
    "fused_adam": "use the fused Adam",
    "defer_loss": "add up the loss on the GPU instead of calling item() in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
MOLECULES, WIDTH, LAYERS = (256, 448, 6) if GPU else (4, 16, 2)
ELEMENTS, BOND_FEATURES, BATCHES = 64, 16, 2
WARMUP, STEPS = (2, 6) if GPU else (1, 2)


def mlp(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, WIDTH), nn.SiLU(), nn.Linear(WIDTH, outputs))


class Exchange(nn.Module):
    def __init__(self):
        super().__init__()
        self.message = mlp(2 * WIDTH + BOND_FEATURES, WIDTH)
        self.update = mlp(2 * WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)

    def forward(self, x, source, target, bonds):
        ends = [x.index_select(0, source), x.index_select(0, target)]
        messages = self.message(torch.cat([*ends, bonds], dim=1))
        received = torch.zeros_like(x).index_add_(0, target, messages)
        return self.norm(x + self.update(torch.cat([x, received], dim=1)))


class SolubilityNet(nn.Module):
    def __init__(self, fixes):
        super().__init__()
        self.fixes = fixes
        self.embed = nn.Embedding(ELEMENTS, WIDTH)
        self.layers = nn.ModuleList(Exchange() for _ in range(LAYERS))
        self.head = mlp(WIDTH, 1)

    def forward(self, atoms, source, target, bonds, owner):
        x = self.embed(atoms)
        for layer in self.layers:
            x = layer(x, source, target, bonds)
        if "scatter_readout" in self.fixes:
            sizes = x.new_zeros(MOLECULES).index_add_(0, owner, x.new_ones(len(x)))
            pooled = x.new_zeros(MOLECULES, WIDTH).index_add_(0, owner, x) / sizes[:, None]
        else:
            pooled = torch.stack([x[owner == index].mean(dim=0) for index in range(MOLECULES)])
        return self.head(pooled).squeeze(1)


def molecules():
    sizes = torch.randint(20, 56, (MOLECULES,))
    owner = torch.repeat_interleave(sizes)
    first = (sizes.cumsum(0) - sizes)[owner]
    atom = torch.arange(len(owner))
    partner = first + (atom - first + 1) % sizes[owner]
    source, target = torch.cat([atom, partner]), torch.cat([partner, atom])
    bonds = torch.rand(len(atom), BOND_FEATURES).repeat(2, 1)
    atoms = torch.randint(ELEMENTS, (len(atom),))
    batch = atoms, source, target, bonds, owner, torch.randn(MOLECULES)
    return [part.to(DEVICE) for part in batch]


def build(fixes):
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if "tf32" in fixes else "highest")
    with torch.device(DEVICE):
        model = SolubilityNet(fixes)
    batches = [molecules() for _ in range(BATCHES)]
    fused = True if "fused_adam" in fixes else None
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-4, fused=fused)

    def train(steps):
        running = 0.0
        for step in range(steps):
            *graph, solubility = batches[step % BATCHES]
            loss = F.mse_loss(model(*graph), solubility)
            optimizer.zero_grad()
            loss.backward()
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
