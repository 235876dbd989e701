"""Advice on the precision and the sizes of matrix products."""

import random

import torch
import torch.nn.functional as F
from support import advice, main
from torch import nn
from training import halves, sgd, training


def encoder():
    layer = nn.TransformerEncoderLayer(768, 12, 3072, dropout=0, batch_first=True)
    return nn.TransformerEncoder(layer, 2).cuda(), torch.randn(32, 256, 768).cuda()


@advice()
def autocast_encoder(applied):
    model, tokens = encoder()

    def loss():
        with torch.autocast("cuda", torch.bfloat16, enabled=applied):
            output = model(tokens)
        return F.mse_loss(output.float(), tokens)

    return training(sgd(model), loss)


@advice()
def autocast_of_many_lengths(applied):
    model, tokens = encoder()
    chance = random.Random(0)
    torch.backends.cuda.enable_cudnn_sdp(not applied)

    def loss():
        batch = tokens[:, : chance.randint(150, 256)].contiguous()
        with torch.autocast("cuda", torch.bfloat16, enabled=applied):
            output = model(batch)
        return F.mse_loss(output.float(), batch)

    return training(sgd(model), loss)


@advice()
def attention_of_many_lengths(applied):
    torch.backends.cuda.enable_cudnn_sdp(not applied)
    tokens = halves(16, 8, 1024, 64)
    chance = random.Random(0)

    def step():
        batch = tokens[:, :, : chance.randint(512, 1024)].contiguous()
        return F.scaled_dot_product_attention(batch, batch, batch).float().square().mean()

    return step


@advice()
def tf32_encoder(applied):
    if applied:
        torch.set_float32_matmul_precision("high")
    model, tokens = encoder()
    return training(sgd(model), lambda: F.mse_loss(model(tokens), tokens))


@advice()
def scaled_float16_encoder(applied):
    model, tokens = encoder()
    optimizer = sgd(model)
    scaler = torch.amp.GradScaler(enabled=applied)

    def step():
        with torch.autocast("cuda", torch.float16, enabled=applied):
            output = model(tokens)
        loss = F.mse_loss(output.float(), tokens)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        return loss.detach()

    return step


@advice()
def autocast_convolutions(applied):
    blocks = [(nn.Conv2d(128, 128, 3, padding=1), nn.BatchNorm2d(128), nn.ReLU()) for _ in range(4)]
    model = nn.Sequential(*sum(blocks, ())).cuda().to(memory_format=torch.channels_last)
    images = torch.randn(64, 56, 56, 128, device="cuda").permute(0, 3, 1, 2)

    def loss():
        with torch.autocast("cuda", torch.bfloat16, enabled=applied):
            output = model(images)
        return output.float().mean()

    return training(sgd(model), loss)


@advice()
def tf32_distances(applied):
    if applied:
        torch.set_float32_matmul_precision("high")
    queries, keys = (torch.randn(count, 1024, device="cuda") for count in (4096, 16384))
    return lambda: (queries @ keys.T).amax(1).mean()


@advice()
def float64_network(applied):
    kind = torch.float32 if applied else torch.float64
    layers = sum(((nn.Linear(128, 128), nn.Tanh()) for _ in range(6)), ())
    model = nn.Sequential(*layers).to("cuda", kind)
    points = torch.randn(1 << 18, 128, device="cuda").to(kind)
    return training(sgd(model), lambda: F.mse_loss(model(points), points))


@advice(steps=30)
def padded_vocabulary(applied):
    words = 50257
    weight, state = halves(words, 1024), halves(4096, 1024)
    if applied:
        weight = F.pad(weight, (0, 0, 0, 50304 - words))
    return lambda: F.linear(state, weight)[:, :words][0].float().square().mean()


@advice()
def padded_hidden_width(applied):
    up, down = halves(2730, 1024) / 32, halves(1024, 2730) / 52
    if applied:
        up, down = F.pad(up, (0, 0, 0, 2752 - 2730)), F.pad(down, (0, 2752 - 2730))
    weights = nn.ParameterList([up, down])
    rows = halves(32768, 1024)
    return training(
        sgd(weights),
        lambda: F.mse_loss(F.linear(F.linear(rows, weights[0]).relu(), weights[1]), rows),
    )


@advice()
def padded_distance_inputs(applied):
    torch.set_float32_matmul_precision("high")
    queries, keys = (torch.randn(count, 1024, device="cuda") for count in (16384, 4096))
    if applied:
        queries, keys = (F.pad(one, (0, 1030 - 1024)) for one in (queries, keys))
    return lambda: torch.cdist(queries, keys).amin(1).mean()


@advice()
def narrow_weights_for_inference(applied):
    blocks = [(nn.Linear(768, 768), nn.LayerNorm(768)) for _ in range(6)]
    model, tokens = nn.Sequential(*sum(blocks, ())).cuda(), torch.randn(131072, 768, device="cuda")
    if applied:
        model, tokens = model.to(torch.bfloat16), tokens.to(torch.bfloat16)

    def step():
        with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, enabled=not applied):
            return model(tokens)[0].float().square().mean()

    return step


@advice()
def stacked_vectors(applied):
    matrix, vectors = halves(262144, 512), halves(32, 512)

    def step():
        scores = vectors @ matrix.T if applied else torch.stack([matrix @ v for v in vectors])
        return scores[:, :4096].float().square().mean()

    return step


@advice()
def best_few_scores(applied):
    scores = torch.randn(256, 200_000, device="cuda")

    def step():
        if applied:
            return scores.topk(20).values.square().mean()
        return scores.sort(descending=True).values[:, :20].square().mean()

    return step


@advice()
def last_position_only(applied):
    states = torch.randn(32, 128, 512, device="cuda")
    words = torch.randn(512, 32000, device="cuda")

    def step():
        scores = states[:, -1] @ words if applied else (states @ words)[:, -1]
        return scores.square().mean()

    return step


@advice()
def table_changed_in_place(applied):
    table = torch.zeros(1 << 22, 64, device="cuda")
    rows, ones = torch.arange(4096, device="cuda") * 1000, torch.ones(4096, 64, device="cuda")

    def step():
        nonlocal table
        table = table.index_add_(0, rows, ones) if applied else table.index_add(0, rows, ones)
        return table[rows].mean()

    return step


if __name__ == "__main__":
    main()
