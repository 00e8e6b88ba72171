"""Delivers local messages."""

from __future__ import annotations

import math

import numpy as np

from sim_node.engine.kernels.geometry.arcs import wrapped
from sim_node.engine.kernels.jit import kernel
from sim_node.engine.kernels.random_numbers import uniform

# The columns of an inbox's slot. An empty slot has the number -1.
GROUP, NUMBER, DISTANCE, BEARING, PAYLOAD = range(5)


@kernel
def empty_inboxes(inboxes: np.ndarray) -> None:
    for i in range(inboxes.shape[0]):
        for slot in range(inboxes.shape[1]):
            if inboxes[i, slot, NUMBER] < 0:
                break
            for column in range(inboxes.shape[2]):
                inboxes[i, slot, column] = 0
            inboxes[i, slot, NUMBER] = -1


@kernel
def deliver(
    pairs: np.ndarray,
    pose: np.ndarray,
    identities: np.ndarray,
    signals: np.ndarray,
    first_sender: int,
    first_receiver: int,
    loss: float,
    keys: np.ndarray,
    inboxes: np.ndarray,
) -> None:
    """Put each of (p, 2) senders' signals in its receiver's inbox, once. A full inbox keeps the nearest."""
    for pair in range(len(pairs)):
        sender, receiver = pairs[pair, 0], pairs[pair, 1]
        if not 0 <= receiver - first_receiver < len(inboxes) or not signals[sender - first_sender, 0] > 0:
            continue
        if loss and uniform(keys[receiver - first_receiver], identities[sender, 0], identities[sender, 1]) < loss:
            continue
        inbox = inboxes[receiver - first_receiver]
        dx, dy = pose[sender, 0] - pose[receiver, 0], pose[sender, 1] - pose[receiver, 1]
        chosen, furthest = -1, math.sqrt(dx * dx + dy * dy)
        for slot in range(len(inbox)):
            same = inbox[slot, NUMBER] == identities[sender, 1] and inbox[slot, GROUP] == identities[sender, 0]
            if same or inbox[slot, NUMBER] < 0:
                chosen = -1 if same else slot
                break
            if inbox[slot, DISTANCE] > furthest:
                chosen, furthest = slot, inbox[slot, DISTANCE]
        if chosen >= 0:
            inbox[chosen, GROUP], inbox[chosen, NUMBER] = identities[sender, 0], identities[sender, 1]
            inbox[chosen, DISTANCE] = math.sqrt(dx * dx + dy * dy)
            inbox[chosen, BEARING] = wrapped(math.atan2(dy, dx) - pose[receiver, 2])
            for column in range(1, signals.shape[1]):
                inbox[chosen, PAYLOAD + column - 1] = signals[sender - first_sender, column]
