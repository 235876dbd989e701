"""Fits a Bayesian logistic regression of customer churn by Hamiltonian Monte Carlo in JAX.

Usage: churn_posterior_jax.py bad | good | FIX[,FIX...]. Prints the time of one draw.
"""

import os
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np

FIXES = {
    "vmap": "jax.vmap over the chains instead of lax.map",
    "fetch_once": "fetch the draws at the end instead of after every step",
}
DEVICE = os.environ.get("JOB_DEVICE", "cuda")
GPU = DEVICE != "cpu"
CUSTOMERS, FEATURES, CHAINS = (131_072, 128, 32) if GPU else (256, 8, 2)
LEAPFROGS, STEP_SIZE = 12, 1e-3
WARMUP, STEPS = (3, 20) if GPU else (1, 1)

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def potential(weights, x, churned):
    logits = x @ weights
    return jnp.sum(jax.nn.softplus(logits) - churned * logits) + 0.5 * jnp.sum(weights**2)


def transition(weights, momentum, threshold, x, churned):
    def leapfrog(_, state):
        q, p = state
        q = q + 0.5 * STEP_SIZE * p
        p = p - STEP_SIZE * jax.grad(potential)(q, x, churned)
        return q + 0.5 * STEP_SIZE * p, p

    def energy(q, p):
        return potential(q, x, churned) + 0.5 * jnp.sum(p**2)

    proposal, final = jax.lax.fori_loop(0, LEAPFROGS, leapfrog, (weights, momentum))
    accept = jnp.log(threshold) < energy(weights, momentum) - energy(proposal, final)
    return jnp.where(accept, proposal, weights)


def build(fixes):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((CUSTOMERS, FEATURES), dtype=np.float32)
    truth = 0.1 * rng.standard_normal(FEATURES, dtype=np.float32)
    churned = (rng.logistic(size=CUSTOMERS) < x @ truth).astype(np.float32)
    chains = np.zeros((CHAINS, FEATURES), np.float32)
    x, churned, chains = jax.device_put((x, churned, chains), jax.devices(DEVICE)[0])
    posterior = []

    @jax.jit
    def draw(chains, x, churned):
        def advance(chain):
            return transition(*chain, x, churned)

        weights, key = chains
        key, momentum_key, accept_key = jax.random.split(key, 3)
        momenta = jax.random.normal(momentum_key, weights.shape)
        inputs = weights, momenta, jax.random.uniform(accept_key, (CHAINS,))
        if "vmap" in fixes:
            return jax.vmap(advance)(inputs), key
        return jax.lax.map(advance, inputs), key

    state = chains, jax.device_put(np.array([0, 0], np.uint32), jax.devices(DEVICE)[0])

    def sample(steps):
        nonlocal state
        draws = []
        for _ in range(steps):
            state = draw(state, x, churned)
            draws.append(state[0] if "fetch_once" in fixes else np.asarray(state[0]))
        posterior.extend(jax.device_get(draws))
        jax.block_until_ready(state)

    sample(WARMUP)

    def measure():
        start = time.perf_counter()
        sample(STEPS)
        return (time.perf_counter() - start) * 1000 / STEPS

    return measure


if __name__ == "__main__":
    chosen = {"bad": [], "good": FIXES}.get(sys.argv[1], sys.argv[1].split(","))
    print(f"ms={build(set(chosen))():.3f}")
