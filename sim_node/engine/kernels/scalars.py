"""min and max as single instructions. numba's own add work for NaN, which never gets this far."""

from __future__ import annotations

from sim_node.engine.kernels.jit import inlined


@inlined
def least(a: float, b: float) -> float:
    return a if a < b else b


@inlined
def most(a: float, b: float) -> float:
    return a if a > b else b
