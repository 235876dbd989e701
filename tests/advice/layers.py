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


if __name__ == "__main__":
    main()
