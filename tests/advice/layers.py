"""Advice on layouts, attention and embedding tables."""

import torch
import torch.nn.functional as F
from support import advice, main
from torch import nn
from training import halves, sgd, training


def convolutions(convolution, norm, width):
    blocks = [
        (convolution(width, width, 3, padding=1, bias=False), norm(width), nn.ReLU())
        for _ in range(4)
    ]
    return nn.Sequential(*sum(blocks, ())).cuda()


def trained_with_autocast(model, batch):
    def loss():
        with torch.autocast("cuda", torch.bfloat16):
            return model(batch).mean()

    return training(sgd(model), loss)


@advice()
def image_layout(applied):
    model, images = convolutions(nn.Conv2d, nn.BatchNorm2d, 128), halves(64, 128, 56, 56)
    if applied:
        model.to(memory_format=torch.channels_last)
        images = images.to(memory_format=torch.channels_last)
    return trained_with_autocast(model, images)


@advice()
def volume_layout(applied):
    model, scans = convolutions(nn.Conv3d, nn.BatchNorm3d, 32), halves(4, 32, 64, 64, 64)
    if applied:
        model.to(memory_format=torch.channels_last_3d)
        scans = scans.to(memory_format=torch.channels_last_3d)
    return trained_with_autocast(model, scans)


@advice()
def written_attention(applied):
    project = nn.Linear(1024, 3072).cuda().bfloat16()
    tokens = halves(8, 2048, 1024)

    def loss():
        q, k, v = project(tokens).unflatten(2, (3, 16, 64)).permute(2, 0, 3, 1, 4)
        if applied:
            return F.scaled_dot_product_attention(q, k, v).square().mean()
        scores = q @ k.transpose(-1, -2) / 8
        return (scores.softmax(-1) @ v).square().mean()

    return training(sgd(project), loss)


@advice()
def attention_weights(applied):
    attention = nn.MultiheadAttention(512, 8, batch_first=True).cuda().bfloat16()
    tokens = halves(16, 2048, 512)
    return training(
        sgd(attention),
        lambda: attention(tokens, tokens, tokens, need_weights=not applied)[0].square().mean(),
    )


def ratings(sparse):
    table, head = (
        nn.Embedding(4_000_000, 128, sparse=sparse, device="cuda"),
        nn.Linear(128, 1).cuda(),
    )
    items = torch.randint(4_000_000, (16384,), device="cuda")
    return table, head, lambda: head(table(items)).square().mean()


@advice()
def table_with_sgd(applied):
    table, head, loss = ratings(sparse=applied)
    return training(sgd(nn.Sequential(table, head)), loss)


@advice()
def table_with_adagrad(applied):
    table, head, loss = ratings(sparse=applied)
    return training(torch.optim.Adagrad([table.weight, *head.parameters()], 1e-3), loss)


@advice()
def table_with_adam(applied):
    table, head, loss = ratings(sparse=applied)
    if not applied:
        return training(torch.optim.Adam([table.weight, *head.parameters()]), loss)
    of_table = torch.optim.SparseAdam([table.weight])
    rest = training(torch.optim.Adam(head.parameters()), loss)

    def step():
        result = rest()
        of_table.step()
        of_table.zero_grad()
        return result

    return step


@advice(steps=24)
def growing_cache(applied):
    history, row = halves(16, 16, 4096, 128), halves(16, 16, 1, 128)
    room, used = F.pad(history, (0, 0, 0, 256)), 4096

    def step():
        nonlocal history, used
        if applied:
            room[:, :, used : used + 1] = row
            used += 1
            history = room[:, :, :used]
        else:
            history = torch.cat([history, row], 2)
        return history.sum(2).float().square().mean()

    return step


@advice()
def attention_of_three_dimensions(applied):
    q, k, v = halves(3, 64, 2048, 64)

    def step():
        tensors = (q[None], k[None], v[None]) if applied else (q, k, v)
        return F.scaled_dot_product_attention(*tensors).square().mean()

    return step


@advice()
def frozen_backbone(applied):
    layers = sum(((nn.Linear(2048, 2048), nn.GELU()) for _ in range(4)), ())
    backbone, head = nn.Sequential(*layers).cuda().bfloat16(), nn.Linear(2048, 40).cuda().bfloat16()
    if applied:
        backbone.requires_grad_(False)
    rows = halves(32768, 2048)
    return training(sgd(head), lambda: head(backbone(rows)).square().mean())


def graph():
    edges = torch.randint(100_000, (2, 2_000_000), device="cuda").unique(dim=1)
    return edges, torch.randn(100_000, 128, device="cuda")


@advice()
def sparse_product(applied):
    (sources, targets), features = graph()
    weights, layer = torch.rand(len(sources), device="cuda"), nn.Linear(128, 128).cuda()
    nodes = len(features)
    matrix = torch.sparse_coo_tensor(torch.stack([targets, sources]), weights, (nodes, nodes))
    matrix = matrix.to_sparse_csr()

    def loss():
        rows = layer(features)
        if applied:
            return (matrix @ rows).square().mean()
        messages = rows.index_select(0, sources) * weights[:, None]
        return torch.zeros_like(rows).index_add_(0, targets, messages).square().mean()

    return training(sgd(layer), loss)


@advice()
def sparse_graph_layer(applied):
    from torch_geometric.nn import GCNConv
    from torch_geometric.utils import to_torch_csr_tensor

    edges, features = graph()
    if applied:
        edges = to_torch_csr_tensor(edges.flip(0), size=(len(features), len(features)))
    layer = GCNConv(128, 256).cuda()
    return training(sgd(layer), lambda: layer(features, edges).square().mean())


if __name__ == "__main__":
    main()
