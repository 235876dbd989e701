"""Advice for PyTorch jobs whose GPU waits for the host."""

import torch
from support import advice, main
from torch import nn
from training import halves


@advice()
def pinned_batches(applied):
    batch, weight = torch.randn(8192, 2048).bfloat16(), halves(2048, 8192)
    if applied:
        batch = batch.pin_memory()
    return lambda: (batch.to("cuda", non_blocking=applied) @ weight)[0].float().square().mean()


@advice()
def values_kept_on_the_gpu(applied):
    chunks = torch.rand(40, 1 << 23, device="cuda")

    def step():
        sums = [chunk.sum() if applied else chunk.sum().item() for chunk in chunks]
        return (torch.stack(sums) if applied else torch.tensor(sums, device="cuda")).sum()

    return step


@advice(steps=40)
def graph_of_a_small_model(applied):
    layers = sum(((nn.Linear(256, 256), nn.LayerNorm(256), nn.ReLU()) for _ in range(12)), ())
    model, rows = nn.Sequential(*layers).cuda().bfloat16(), halves(8, 256)
    if applied:
        model = torch.compile(model, mode="reduce-overhead")

    def step():
        with torch.no_grad():
            return model(rows).float().square().mean()

    return step


@advice()
def stacked_items(applied):
    model = nn.Sequential(nn.Linear(256, 256), nn.Tanh()).cuda()
    items = torch.randn(128, 16, 256, device="cuda")

    def step():
        with torch.no_grad():
            results = model(items) if applied else torch.stack([model(item) for item in items])
            return results.square().mean()

    return step


@advice()
def made_on_the_gpu(applied):
    scores = torch.randn(16, 2048, 2048, device="cuda")

    def step():
        place = torch.arange(2048.0, device="cuda" if applied else "cpu")
        bias = (place[:, None] - place[None, :]).abs_().log1p_()
        return (scores - bias.cuda())[0, 0].mean()

    return step


@advice()
def cache_left_alone(applied):
    rows = torch.rand(1 << 27, device="cuda")

    def step():
        total = rows.sqrt().sum()
        if not applied:
            torch.cuda.empty_cache()
        return total

    return step


class Tiles(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        return torch.arange(1.0 * (1 << 17)).add(index).sin().sort().values[::32].clone()


@advice(steps=32)
def loader_with_workers(applied):
    batches = iter(torch.utils.data.DataLoader(Tiles(), 4, num_workers=8 if applied else 0))
    weight = torch.randn(4096, 65536, device="cuda")
    return lambda: (next(batches).cuda() @ weight).square().mean()


if __name__ == "__main__":
    main()
