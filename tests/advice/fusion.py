"""Advice that turns several of PyTorch's kernels into one."""

from types import SimpleNamespace

import torch
import torch.nn.functional as F
from support import advice, main
from torch import nn
from training import halves, sgd, training


def wide_network():
    model = nn.Sequential(*(nn.Linear(8192, 8192) for _ in range(6))).cuda().bfloat16()
    rows = halves(64, 8192)
    return model, lambda: F.mse_loss(model(rows), rows)


@advice()
def fused_adamw(applied):
    model, loss = wide_network()
    return training(torch.optim.AdamW(model.parameters(), 1e-5, fused=applied or None), loss)


@advice()
def compiled_adagrad(applied):
    model, loss = wide_network()
    optimizer = torch.optim.Adagrad(model.parameters(), 1e-5)
    update = torch.compile(optimizer.step) if applied else optimizer.step
    return training(SimpleNamespace(step=update, zero_grad=optimizer.zero_grad), loss)


class Norm(nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.formula, self.weight = formula, nn.Parameter(torch.ones(1024))

    def forward(self, x):
        return self.formula(x, self.weight)


def trained_between_products(middle):
    model = nn.Sequential(nn.Linear(1024, 1024), middle, nn.Linear(1024, 1024)).cuda().bfloat16()
    rows = halves(65536, 1024)
    return training(sgd(model), lambda: F.mse_loss(model(rows), rows))


@advice()
def rms_norm(applied):
    def formula(x, weight):
        if applied:
            return F.rms_norm(x, weight.shape, weight.to(x.dtype), 1e-6)
        return weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6))

    return trained_between_products(Norm(formula))


@advice()
def layer_norm(applied):
    def formula(x, weight):
        if applied:
            return F.layer_norm(x, (1024,), weight)
        x = x - x.mean(-1, keepdim=True)
        return weight * (x / torch.sqrt(x.var(-1, keepdim=True) + 1e-5))

    return trained_between_products(Norm(formula))


@advice()
def compiled_module(applied):
    middle = Norm(lambda x, weight: weight * x * torch.tanh(torch.log1p(torch.exp(x))))
    if applied:
        middle.compile()
    return trained_between_products(middle)


def cross_entropy(logits, labels):
    return F.cross_entropy(logits.float(), labels)


@advice()
def compiled_loss(applied):
    head = nn.Linear(512, 32768, bias=False).cuda().bfloat16()
    state, labels = halves(8192, 512), torch.randint(32768, (8192,), device="cuda")
    loss = torch.compile(cross_entropy) if applied else cross_entropy
    return training(sgd(head), lambda: loss(head(state), labels))


@advice()
def outside_the_compiled_part(applied):
    model = nn.Sequential(nn.Linear(512, 2048), nn.GELU(), nn.Linear(2048, 8192)).cuda().bfloat16()
    rows, target = halves(16384, 512), halves(16384, 8192)
    inner = model if applied else torch.compile(model)

    def loss():
        error = inner(rows).float() - target
        return (torch.sqrt(error * error + 1) - 1).mean()

    return training(sgd(model), torch.compile(loss) if applied else loss)


@advice()
def unfilled_output(applied):
    rows = halves(32768, 8192)

    def step():
        out = torch.empty_like(rows) if applied else torch.zeros_like(rows)
        return torch.abs(rows, out=out)[0].float().mean()

    return step


@advice()
def fused_sgd(applied):
    model, loss = wide_network()
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, 0.9, fused=applied or None)
    return training(optimizer, loss)


if __name__ == "__main__":
    main()
