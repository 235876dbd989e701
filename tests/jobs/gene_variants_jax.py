"""Scores DNA windows around genetic variants with a pretrained transformer in JAX.

Usage: gene_variants_jax.py bad | good | FIX[,FIX...]. Prints the time of one batch.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

FIXES = {
    "device_weights": "put the restored weights on the GPU once instead of passing NumPy arrays",
    "bf16": "run the layers in bfloat16",
    "defer_fetch": "fetch the scores after the loop instead of after every batch",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
BATCH, LENGTH, WIDTH, LAYERS = (128, 128, 1024, 8) if GPU else (2, 8, 64, 2)
KMERS, HEADS, BATCHES = 4096, WIDTH // 64, 4
WARMUP, STEPS = (2, 8) if GPU else (1, 2)


def restore(rng):
    def dense(*shape):
        values = rng.random(shape, dtype=np.float32)
        values -= 0.5
        values *= 2 / shape[0] ** 0.5
        return values

    def layer():
        return {
            "qkv": dense(WIDTH, 3 * WIDTH),
            "out": dense(WIDTH, WIDTH),
            "up": dense(WIDTH, 4 * WIDTH),
            "down": dense(4 * WIDTH, WIDTH),
        }

    return {
        "kmers": dense(KMERS, WIDTH),
        "positions": dense(LENGTH, WIDTH),
        "layers": [layer() for _ in range(LAYERS)],
        "head": dense(WIDTH),
    }


def norm(x):
    wide = x.astype(jnp.float32)
    return (wide * jax.lax.rsqrt(jnp.mean(wide**2, axis=-1, keepdims=True) + 1e-6)).astype(x.dtype)


def effect(params, windows, dtype):
    x = (params["kmers"][windows] + params["positions"]).astype(dtype)
    for layer in jax.tree.map(lambda p: p.astype(dtype), params["layers"]):
        parts = jnp.split(norm(x) @ layer["qkv"], 3, axis=-1)
        q, k, v = (part.reshape(*windows.shape, HEADS, -1) for part in parts)
        x = x + jax.nn.dot_product_attention(q, k, v).reshape(x.shape) @ layer["out"]
        x = x + jax.nn.gelu(norm(x) @ layer["up"]) @ layer["down"]
    return jax.nn.sigmoid(norm(x).astype(jnp.float32).mean(axis=1) @ params["head"])


def build(fixes):
    rng = np.random.default_rng(0)
    params = restore(rng)
    if "device_weights" in fixes:
        params = jax.device_put(params)
    batches = rng.integers(KMERS, size=(BATCHES, BATCH, LENGTH), dtype=np.int32)
    dtype = jnp.bfloat16 if "bf16" in fixes else jnp.float32
    score = jax.jit(effect, static_argnums=2)

    def annotate(steps):
        results = []
        for step in range(steps):
            scores = score(params, batches[step % BATCHES], dtype)
            if "defer_fetch" in fixes:
                results.append(scores)
            else:
                results.append(np.asarray(scores))
        return np.concatenate(jax.device_get(results))

    annotate(WARMUP)

    def measure():
        start = time.perf_counter()
        annotate(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
