"""Trains a full-batch graph convolutional network to label papers in a citation graph.

Usage: citation_gcn.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import torch
import torch.nn.functional as F
from torch import nn
from torch_geometric.nn import GCNConv
from torch_geometric.utils import remove_self_loops, to_torch_csr_tensor, to_undirected

FIXES = {
    "spmm": "pass a sparse CSR adjacency matrix instead of an edge_index",
    "cached": "cached=True, so that the fixed graph is normalised once",
    "tf32": "tensor cores for float32 matmuls",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
PAPERS, CITATIONS = (120_000, 1_500_000) if GPU else (200, 1000)
FEATURES, HIDDEN, SUBJECTS = 128, 256, 40
WARMUP, STEPS = (3, 12) if GPU else (1, 1)


class Gcn(nn.Module):
    def __init__(self, cached):
        super().__init__()
        self.convs = nn.ModuleList(
            GCNConv(inputs, HIDDEN, cached=cached) for inputs in (FEATURES, HIDDEN)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(HIDDEN) for _ in self.convs)
        self.classify = nn.Linear(HIDDEN, SUBJECTS)

    def forward(self, x, graph):
        for conv, norm in zip(self.convs, self.norms, strict=False):
            x = conv(x, graph)
            x = F.dropout(F.relu(norm(x)), 0.5, self.training)
        return self.classify(x)


def make_graph():
    citing = torch.randint(PAPERS, (CITATIONS,), device=DEVICE)
    cited = (torch.rand(CITATIONS, device=DEVICE) ** 1.5 * (PAPERS - 1)).long()
    edges, _ = remove_self_loops(torch.stack([citing, cited]))
    return to_undirected(edges, num_nodes=PAPERS)


def build(fixes):
    torch.manual_seed(0)
    torch.backends.cuda.matmul.allow_tf32 = "tf32" in fixes
    graph = make_graph()
    if "spmm" in fixes:
        graph = to_torch_csr_tensor(graph, size=(PAPERS, PAPERS))
    features = torch.randn(PAPERS, FEATURES, device=DEVICE)
    labelled = PAPERS // 2
    subjects = torch.randint(SUBJECTS, (labelled,), device=DEVICE)
    model = Gcn(cached="cached" in fixes).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)

    def train(steps):
        for _ in range(steps):
            loss = F.cross_entropy(model(features, graph)[:labelled], subjects)
            optimizer.zero_grad()
            loss.backward()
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
