"""Small tanh networks, one for each robot, with the weights in a flat genome."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from sim_node.core import params as kinds
from sim_node.core.streams import Streams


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


class Reservoir(kinds.Params):
    size: kinds.Count = Field(100, ge=1, le=1000, description="The number of neurons in the reservoir.")
    density: kinds.Fraction = Field(0.1, description="The share of the possible links between its neurons that exist.")
    spectral_radius: kinds.NonNegative = Field(
        0.88, le=10, description="The spectral radius of its weights. Below 1, the echo of an input fades."
    )
    updates: kinds.Count = Field(
        10, ge=1, le=100, description="How many times the network is updated in each decision."
    )
    input_weights: Literal["fixed", "evolved", "none"] = Field(
        "fixed", description="Whether the weights from the inputs to the reservoir are fixed, evolved or absent."
    )
    input_to_output: bool = Field(False, description="Whether the outputs also see the inputs.")
    output_to_output: bool = Field(True, description="Whether the outputs see their own last values.")
    output_to_reservoir: bool = Field(True, description="Whether the reservoir sees the last outputs.")
    bias: bool = Field(True, description="Whether there is an input that is always 1.")
    sine: kinds.Number | None = Field(
        None, description="Adds an input that is a sine wave, which advances by this many radians in each decision."
    )


class EchoStateNetwork:
    """All robots share one random reservoir, the same for every seed. A genome says how to read the outputs from it."""

    def __init__(self, reservoir: Reservoir, inputs: int, outputs: int) -> None:
        self._params, self._outputs, size = reservoir, outputs, reservoir.size
        rng, inputs = Streams(0).fresh("reservoir"), inputs + reservoir.bias + (reservoir.sine is not None)
        links = rng.choice([-1.0, 1.0], (size, size)) * (rng.random((size, size)) < reservoir.density)
        # Rounded, since the last digits of an eigenvalue depend on the machine.
        self.links = links * reservoir.spectral_radius / max(round(float(np.abs(np.linalg.eigvals(links)).max()), 4), 1)
        self._fixed_input = rng.uniform(-1, 1, (size, inputs)) * (reservoir.input_weights == "fixed")
        self._feedback = rng.uniform(-1, 1, (size, outputs)) * reservoir.output_to_reservoir
        self._read = size + inputs * reservoir.input_to_output + outputs * reservoir.output_to_output
        self.weights = outputs * self._read + size * inputs * (reservoir.input_weights == "evolved")
        self.memory = size + outputs + 1  # the last counts decisions

    def run(self, genomes: np.ndarray, values: np.ndarray, context: np.ndarray) -> np.ndarray:
        """As `Network.run`. It avoids BLAS, whose rounding depends on how many robots there are."""
        params, count, used = self._params, len(values), self._outputs * self._read
        neurons, outputs, age = np.split(context, [params.size, -1], axis=1)
        extra = [np.ones_like(age)] * params.bias + ([] if params.sine is None else [np.sin(params.sine * age)])
        values = np.hstack([values, *extra])
        readout = genomes[:, :used].reshape(count, self._outputs, self._read)
        if params.input_weights == "evolved":
            driven = np.einsum("nrc,nc->nr", genomes[:, used:].reshape(count, *self._fixed_input.shape), values)
        else:
            driven = np.einsum("rc,nc->nr", self._fixed_input, values)
        for _ in range(params.updates):
            echo = np.einsum("rc,nc->nr", self.links, neurons) + np.einsum("rc,nc->nr", self._feedback, outputs)
            neurons[:] = np.tanh(driven + echo)
            seen = np.hstack([neurons, *[values] * params.input_to_output, *[outputs] * params.output_to_output])
            outputs[:] = np.tanh(np.einsum("nrc,nc->nr", readout, seen))
        age += 1
        return outputs.copy()


class Reentrant:
    """A network whose outputs from `first` on come back as its last inputs in the next decision."""

    def __init__(self, network: Network | EchoStateNetwork, first: int, outputs: int) -> None:
        self._network, self._first = network, first
        self.weights, self.memory = network.weights, network.memory + outputs - first

    def run(self, genomes: np.ndarray, values: np.ndarray, context: np.ndarray) -> np.ndarray:
        inner, last = np.split(context, [self._network.memory], axis=1)
        outputs = self._network.run(genomes, np.hstack([values, last]), inner)
        last[:] = outputs[:, self._first :]
        return outputs
