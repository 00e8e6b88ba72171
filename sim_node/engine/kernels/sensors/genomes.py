"""Choosing one genome among those that a robot is sent, without keeping them all."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.jit import kernel
from sim_node.engine.kernels.random_numbers import uniform
from sim_node.engine.kernels.sensors.messaging import GROUP, NUMBER, PAYLOAD

SELECTIONS = ("random", "first", "best", "proportionate")
RANDOM, FIRST, BEST, PROPORTIONATE = range(4)
# A message is a fitness, a sigma and the weights.
FITNESS, SIGMA, WEIGHTS = range(3)


@kernel
def collect(
    inboxes: np.ndarray,
    listening: np.ndarray,
    selection: int,
    lottery: np.ndarray,
    rank: np.ndarray,
    kept: np.ndarray,
    met: np.ndarray,
) -> None:
    """Keep in kept (n, size) the message with the lowest rank (n,) so far, and mark its sender in met (n, m).

    A sender's ticket depends on the receiver's lottery (n,) alone, so hearing it twice gives it no second chance.
    """
    for i in range(len(inboxes)):
        for slot in range(inboxes.shape[1] if listening[i] else 0):
            message = inboxes[i, slot]
            if message[NUMBER] < 0:
                break
            met[i, int(message[NUMBER]) % met.shape[1]] = True
            ticket, fitness = uniform(lottery[i], int(message[GROUP]), int(message[NUMBER])), message[PAYLOAD + FITNESS]
            if selection == FIRST:
                ticket = 0.0
            elif selection == BEST:
                ticket = ticket * 1e-9 - fitness
            elif selection == PROPORTIONATE:
                ticket = -math.log(ticket) / max(fitness, 1e-9)
            if ticket < rank[i]:
                rank[i] = ticket
                for column in range(kept.shape[1]):
                    kept[i, column] = message[PAYLOAD + column]
