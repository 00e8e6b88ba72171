"""Each robot's own random number, which does not depend on how many other robots or worlds there are."""

from __future__ import annotations

import numpy as np

from sim_node.engine.kernels.jit import kernel
from sim_node.engine.kernels.random_numbers import uniform


@kernel
def draw_shares(key: int, seeds: np.ndarray, numbers: np.ndarray, shares_out: np.ndarray) -> None:
    """Fill shares_out (n,) with numbers between 0 and 1, from each robot's seed (n,) and its number (n,)."""
    for i in range(len(shares_out)):
        shares_out[i] = uniform(key, seeds[i], numbers[i])
