"""Small tanh networks, one for each robot, with the weights in a flat genome."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np


class Network:
    """A perceptron has no hidden layer and no bias. An Elman network's hidden layers also see their own last values."""

    def __init__(self, kind: str, inputs: int, hidden: Sequence[int], outputs: int) -> None:
        hidden = () if kind == "perceptron" else hidden
        self._bias = kind != "perceptron"
        widths = [inputs, *hidden, outputs]
        self._recurrent = [kind == "elman"] * len(hidden) + [False]
        self._shapes = [
            (after, before + self._bias + after * recurrent)
            for before, after, recurrent in zip(widths, widths[1:], self._recurrent)
        ]
        self.weights = sum(rows * columns for rows, columns in self._shapes)
        self.memory = sum(hidden) if kind == "elman" else 0

    def run(self, genomes: np.ndarray, values: np.ndarray, context: np.ndarray) -> np.ndarray:
        """Outputs (n, outputs) from genomes (n, weights) and inputs (n, inputs). Updates context (n, memory)."""
        used, remembered = 0, 0
        for (rows, columns), recurrent in zip(self._shapes, self._recurrent):
            own = context[:, remembered : remembered + rows * recurrent]
            if self._bias:
                values = np.hstack([values, np.ones((len(values), 1)), own])
            weights = genomes[:, used : used + rows * columns].reshape(len(values), rows, columns)
            values = np.tanh(np.einsum("nrc,nc->nr", weights, values))
            if recurrent:
                own[:] = values
            used, remembered = used + rows * columns, remembered + rows * recurrent
        return values
