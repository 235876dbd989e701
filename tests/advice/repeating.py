"""Advice against work that is done again, item by item, or blown up only to be summed."""

import random

import torch
import torch.nn.functional as F
from support import advice, main
from torch import nn
from training import halves, sgd, training

WIDTH, HEADS = 1024, 16


class Layer(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.mlp = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.ReLU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x, cache=None, known=0):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if cache is not None:
            end = known + x.shape[1]
            cache[0, :, :, known:end], cache[1, :, :, known:end] = k, v
            k, v = cache[:, :, :, :end]
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=known == 0)
        x = x + mixed.transpose(1, 2).flatten(2)
        return x + self.mlp(x)


def decoding(is_cached, batch, prompt, new):
    layers = nn.ModuleList(Layer() for _ in range(3)).cuda().bfloat16()
    start = torch.randn(batch, prompt, WIDTH, device="cuda").bfloat16()
    caches = start.new_zeros(3, 2, batch, HEADS, prompt + new, WIDTH // HEADS)

    @torch.no_grad()
    def step():
        sequence, known = start, 0
        for _ in range(new):
            x = sequence[:, known:]
            for layer, cache in zip(layers, caches, strict=True):
                x = layer(x, cache if is_cached else None, known)
            known = sequence.shape[1] if is_cached else 0
            sequence = torch.cat([sequence, x[:, -1:].tanh()], 1)
        return sequence[:, -1].float().abs().mean()

    return step


@advice(steps=3)
def cached_keys(applied):
    return decoding(applied, batch=512, prompt=1, new=48)


@advice(steps=3)
def cached_prompt(applied):
    return decoding(applied, batch=32, prompt=500, new=24)


@advice(steps=4)
def encoder_before_the_loop(applied):
    encoder = nn.Sequential(nn.LayerNorm(WIDTH), Layer(), Layer()).cuda().bfloat16()
    decoder = Layer().cuda().bfloat16()
    text = torch.randn(64, 256, WIDTH, device="cuda").bfloat16()

    @torch.no_grad()
    def step():
        x = torch.zeros_like(text)
        context = encoder(text) if applied else None
        for _ in range(12):
            x = decoder(x + (context if applied else encoder(text))).tanh()
        return x.float().abs().mean()

    return step


@advice(steps=6)
def targets_before_the_loop(applied):
    critic = nn.Sequential(nn.LayerNorm(WIDTH), Layer().mlp, Layer().mlp).cuda().bfloat16()
    wanted = halves(64, 256, WIDTH)
    canvas = halves(32, 256, WIDTH).requires_grad_()
    with torch.no_grad():
        target = critic(wanted).mean(0)

    def loss():
        goal = target if applied else critic(wanted).mean(0)
        return (critic(canvas) - goal).float().square().mean()

    return training(torch.optim.SGD([canvas], lr=0.1), loss)


@advice(steps=6)
def padded_to_the_longest(applied):
    words = nn.Embedding(1000, WIDTH).cuda().bfloat16()
    layers = nn.Sequential(Layer(), Layer()).cuda().bfloat16()
    lengths = torch.randint(20, 120, (128, 1), device="cuda")
    is_word = torch.arange(128 if applied else 512, device="cuda") < lengths
    tokens = torch.randint(1, 1000, (128, 512), device="cuda")[:, : is_word.shape[1]] * is_word

    @torch.no_grad()
    def step():
        return (layers(words(tokens)).abs().mean(-1).float() * is_word).sum()

    return step


@advice()
def product_without_broadcast(applied):
    queries, keys = torch.randn(2, 16, 256, 64, device="cuda")

    def step():
        if applied:
            scores = torch.einsum("bik,bjk->bij", queries, keys)
        else:
            scores = (queries[:, :, None] * keys[:, None]).sum(-1)
        return scores.softmax(-1).amax(-1).mean()

    return step


@advice()
def distances_without_broadcast(applied):
    points = torch.randn(8, 1024, 32, device="cuda")

    def step():
        if applied:
            distances = torch.cdist(points, points).square()
        else:
            distances = (points[:, :, None] - points[:, None]).pow(2).sum(-1)
        return distances.amax(-1).mean()

    return step


@advice()
def trained_without_broadcast(applied):
    layer = nn.Linear(64, 64).cuda()
    pairs = torch.randn(256, 256, 64, device="cuda")

    def loss():
        a = layer(pairs)
        if applied:
            mixed = torch.einsum("ikc,jkc->ijc", a, pairs)
        else:
            mixed = (a[:, None] * pairs[None]).sum(2)
        return mixed.square().mean().log()

    return training(sgd(layer), loss)


@advice(steps=3)
def batched_model(applied):
    model = nn.Sequential(nn.Conv2d(3, 32, 3), nn.ReLU(), nn.Conv2d(32, 32, 3, 2), nn.Flatten())
    model, photos = model.cuda(), torch.randn(128, 3, 64, 64, device="cuda")

    @torch.no_grad()
    def step():
        if applied:
            return torch.tensor(model(photos).amax(1).tolist()).mean()
        return torch.tensor([model(photo[None]).amax().item() for photo in photos]).mean()

    return step


@advice(steps=4)
def loss_of_all_samples(applied):
    layer = nn.Linear(256, 256).cuda()
    inputs, wanted = torch.randn(2, 48, 64, 256, device="cuda")

    def loss():
        outputs = layer(inputs)
        if applied:
            return (outputs - wanted).square().mean((1, 2)).sqrt().sum()
        total = 0
        for output, target in zip(outputs, wanted, strict=True):
            total = total + (output - target).square().mean().sqrt()
        return total

    return training(sgd(layer), loss)


@advice()
def averaged_as_lists(applied):
    weights = [torch.randn(64 + i, 256, device="cuda") for i in range(120)]
    averages = [torch.ones_like(weight) for weight in weights]

    def step():
        if applied:
            torch._foreach_mul_(averages, 0.9)
            torch._foreach_add_(averages, weights, alpha=0.1)
        else:
            for average, weight in zip(averages, weights, strict=True):
                average.mul_(0.9).add_(weight, alpha=0.1)
        return averages[0].mean()

    return step


@advice(steps=4)
def items_of_many_lengths(applied):
    layer = nn.Linear(256, 256).cuda()
    inputs = torch.randn(48, 64, 256, device="cuda")
    lengths = torch.randint(16, 65, (48,), device="cuda")

    def loss():
        outputs = layer(inputs)
        if applied:
            mask = torch.arange(64, device="cuda") < lengths[:, None]
            return ((outputs.square().sum(2) * mask).sum(1) / lengths).sqrt().sum()
        total = 0
        for output, length in zip(outputs, lengths, strict=True):
            total = total + output[: length.item()].square().sum(1).mean().sqrt()
        return total

    return training(sgd(layer), loss)


@advice(steps=4)
def rows_summed_by_item(applied):
    rows = torch.randn(8192, 256, device="cuda")
    items = torch.arange(8192, device="cuda") % 128

    def step():
        if applied:
            sums = rows.new_zeros(128, 256).index_add_(0, items, rows)
        else:
            sums = torch.stack([rows[items == item].sum(0) for item in range(128)])
        return sums.abs().mean()

    return step


@advice(steps=6)
def items_with_branches(applied):
    photos = torch.rand(128, 3, 64, 64, device="cuda")
    chance = random.Random(0)

    def step():
        flips = [chance.random() < 0.5 for _ in photos]
        if applied:
            chosen = torch.tensor(flips, device="cuda").view(-1, 1, 1, 1)
            views = torch.where(chosen, photos.flip(3), photos)
            return (views - views.mean((1, 2, 3), keepdim=True)).relu().mean()
        views = []
        for photo, flip in zip(photos, flips, strict=True):
            view = photo.flip(2) if flip else photo
            view = view - view.mean()
            views.append(view.relu())
        return torch.stack(views).mean()

    return step


@advice(steps=3)
def batched_sentences(applied):
    layer = nn.TransformerEncoderLayer(256, 4, 512, batch_first=True).cuda().eval()
    sentences = [torch.randn(n, 256, device="cuda") for n in torch.randint(8, 60, (128,)).tolist()]

    @torch.no_grad()
    def step():
        if applied:
            padded = nn.utils.rnn.pad_sequence(sentences, batch_first=True)
            outputs = layer(padded, src_key_padding_mask=padded[:, :, 0] == 0)
            return torch.tensor(outputs[:, 0].amax(1).tolist()).mean()
        return torch.tensor([layer(one[None])[0, 0].amax().item() for one in sentences]).mean()

    return step


if __name__ == "__main__":
    main()
