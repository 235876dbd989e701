"""Advice for CuPy."""

import cupy
import cupyx
import numpy as np
from support import advice, main


@advice()
def fused_formula(applied):
    values = cupy.linspace(0, 1, 1 << 26, dtype=np.float32)

    def formula(x):
        return cupy.sqrt(x * x + 1) * 2 - x

    if applied:
        formula = cupy.fuse(formula)
    return lambda: formula(values)[-1]


@advice()
def pinned_array(applied):
    host = (cupyx.empty_pinned if applied else np.empty)(1 << 24, np.float32)
    host[:] = 0.5
    values = cupy.empty(host.shape, host.dtype)

    def step():
        values.set(host)
        return values.sum()

    return step


@advice()
def odd_columns(applied):
    rows, weight = cupy.ones((8192, 1024), np.float16), cupy.ones((1024, 10001), np.float16)
    if applied:
        weight = cupy.pad(weight, ((0, 0), (0, 10048 - 10001)))
    return lambda: (rows @ weight)[:, :10001][0, -1]


if __name__ == "__main__":
    main()
