"""Trains a residual network in JAX that prices basket options from their contract terms.

Usage: option_prices_jax.py bad | good | FIX[,FIX...]. Prints the time of one training step.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

FIXES = {
    "jit_update": "compile the Adam update instead of running it one operation at a time",
    "bf16": "run the residual blocks in bfloat16",
    "defer_loss": "read the losses after the loop instead of in every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, WIDTH, BLOCKS = (18432, 768, 16) if GPU else (16, 16, 2)
TERMS, BATCHES = 32, 4
RATE, BETA1, BETA2, EPSILON = 1e-4, 0.9, 0.999, 1e-8
WARMUP, STEPS = (2, 10) if GPU else (1, 2)


def initial(rng):
    def dense(*shape):
        return rng.standard_normal(shape, dtype=np.float32) * (0.5 / shape[0] ** 0.5)

    def block():
        return {
            "w1": dense(WIDTH, WIDTH),
            "b1": np.zeros(WIDTH, np.float32),
            "w2": dense(WIDTH, WIDTH),
            "b2": np.zeros(WIDTH, np.float32),
        }

    blocks = [block() for _ in range(BLOCKS)]
    return {"input": dense(TERMS, WIDTH), "blocks": blocks, "output": dense(WIDTH)}


def price(params, terms, dtype):
    x = (terms @ params["input"]).astype(dtype)
    for block in jax.tree.map(lambda p: p.astype(dtype), params["blocks"]):
        hidden = jax.nn.silu(x @ block["w1"] + block["b1"])
        x = x + hidden @ block["w2"] + block["b2"]
    return x.astype(jnp.float32) @ params["output"]


def adam(params, grads, first, second, count):
    first = jax.tree.map(lambda m, g: BETA1 * m + (1 - BETA1) * g, first, grads)
    second = jax.tree.map(lambda v, g: BETA2 * v + (1 - BETA2) * g * g, second, grads)
    scale1, scale2 = 1 - BETA1**count, 1 - BETA2**count

    def move(p, m, v):
        return p - RATE * (m / scale1) / (jnp.sqrt(v / scale2) + EPSILON)

    return jax.tree.map(move, params, first, second), first, second


def build(fixes):
    rng = np.random.default_rng(0)
    start_values = initial(rng)
    zeros = jax.tree.map(np.zeros_like, start_values)
    params, first, second = (jax.device_put(tree) for tree in (start_values, zeros, zeros))
    contracts = rng.standard_normal((BATCHES, BATCH, TERMS), dtype=np.float32)
    batches = jax.device_put([(terms, np.maximum(terms.mean(axis=1), 0)) for terms in contracts])
    dtype = jnp.bfloat16 if "bf16" in fixes else jnp.float32
    count = 0

    @jax.jit
    @jax.value_and_grad
    def loss_and_grads(params, terms, quotes):
        return jnp.mean((price(params, terms, dtype) - quotes) ** 2)

    update = jax.jit(adam) if "jit_update" in fixes else adam

    def train(steps):
        nonlocal params, first, second, count
        losses = []
        for _ in range(steps):
            count += 1
            loss, grads = loss_and_grads(params, *batches[count % BATCHES])
            params, first, second = update(params, grads, first, second, count)
            if "defer_loss" in fixes:
                losses.append(loss)
            else:
                losses.append(float(loss))
        jax.block_until_ready(params)
        return np.mean(jax.device_get(losses))

    train(WARMUP)

    def measure():
        start = time.perf_counter()
        train(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
