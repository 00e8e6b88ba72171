"""A small neural network in NumPy, saved without pickles."""

from __future__ import annotations

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sim_node import InputError, read_bytes

MAX_FILE = 64 * 2**20


class Network:
    """Layers with tanh between them. `parameters` holds each layer's weights (inputs, outputs), then its biases."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self.parameters = list(parameters)

    @classmethod
    def random(cls, sizes: Sequence[int], rng: np.random.Generator) -> Network:
        """The last layer starts small, so that the first outputs are near zero."""
        parameters = []
        for inputs, outputs in zip(sizes, sizes[1:]):
            parameters += [rng.normal(0, inputs**-0.5, (inputs, outputs)), np.zeros(outputs)]
        parameters[-2] *= 0.01
        return cls([each.astype(np.float32) for each in parameters])

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        return self.layers(inputs)[-1]

    def layers(self, inputs: np.ndarray) -> list[np.ndarray]:
        """The inputs (n, inputs), and what every layer makes of them."""
        values = [inputs]
        for k in range(0, len(self.parameters), 2):
            summed = values[-1] @ self.parameters[k] + self.parameters[k + 1]
            values.append(np.tanh(summed) if k + 2 < len(self.parameters) else summed)
        return values

    def gradients(self, layers: Sequence[np.ndarray], slope: np.ndarray) -> list[np.ndarray]:
        """A loss's gradient for each parameter, from its slope (n, outputs) at the last of `layers`."""
        gradients: list[np.ndarray] = []
        for k in reversed(range(len(layers) - 1)):
            gradients[:0] = [layers[k].T @ slope, slope.sum(axis=0)]
            if k:
                slope = (slope @ self.parameters[2 * k].T) * (1 - layers[k] ** 2)
        return gradients

    def save(self, path: Path) -> None:
        # By way of another name, so that an interrupt leaves the last save whole.
        partial = path.with_name(f".{path.name}.partial.npz")
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(partial, *self.parameters)
        partial.replace(path)

    @classmethod
    def load(cls, path: Path) -> Network:
        content = io.BytesIO(read_bytes(path, MAX_FILE))
        try:
            archive = np.load(content, allow_pickle=False)
            network = cls([archive[f"arr_{k}"] for k in range(len(archive.files))])
            network(np.zeros((1, len(network.parameters[0]))))
        except (ValueError, LookupError, AttributeError, TypeError, EOFError, zipfile.BadZipFile):
            raise InputError(f"{path}: holds no network. Name a file that train.py wrote.") from None
        return network
