from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sim_node.core.errors import SettingError
from sim_node.core.model import KINDS, ROBOT
from sim_node.core.params import Count, Fraction, NonNegative, Positive, Span
from sim_node.core.state import Array
from sim_node.engine.kernels.rays import proximity
from sim_node.engine.kernels.sensors.genomes import FITNESS, SELECTIONS, SIGMA, WEIGHTS, collect
from sim_node.engine.robot_rng import RobotRng
from sim_node.plugins.controllers.networks import EchoStateNetwork, Network, Reentrant, Reservoir
from sim_node.plugins.controllers.steering import RayController
from sim_node.plugins.sensors.energy import Energy
from sim_node.plugins.sensors.ground import Ground
from sim_node.plugins.sensors.inbox import Inbox
from sim_node.plugins.sensors.landmarks import Landmarks
from sim_node.plugins.sensors.proximity import Proximity

# Distinct senders are counted exactly in swarms up to this size.
MAX_COUNTED = 1024
_LIGHTS = np.array([(1.0, 0, 0), (0, 0, 1), (0, 1, 0)])  # active, deaf, listening


def network_of(params: Medea.Params, rays: int, landmarks: int) -> Network | EchoStateNetwork | Reentrant:
    inputs = rays * len(params.ray_inputs) + 3 * bool(params.ground) + 2 * landmarks + bool(params.energy)
    first, outputs = 0 if params.reentrant_motors else 2, 2 + params.virtual_outputs
    inputs += outputs - first
    network = (
        EchoStateNetwork(params.reservoir, inputs, outputs)
        if params.network == "echo_state"
        else Network(params.network, inputs, params.hidden, outputs)
    )
    return Reentrant(network, first, outputs) if outputs > first else network


class Medea(RayController):
    """Embodied evolution: robots pass genomes to those that they meet, and one that meets nobody goes inactive.

    It adds the metrics `generation` and `active`. For the last whole generation it adds `fitness_mean`, `fitness_max`
    and `met`, the mean number of senders heard. If the robots have an actuator named `led`, it is red while they are
    active, blue while they are deaf and green while they listen.
    """

    main_metrics = ("active", "met")

    class Params(RayController.Params):
        inbox: str = Field(
            "inbox",
            description="The name of the inbox sensor that receives genomes. If its size is wrong, the error gives the "
            "right one.",
        )
        ray_inputs: list[Literal["distance", "wall", "robot", "object", "group", "heading"]] = Field(
            ["distance"], description="Which values of each ray the network gets as inputs."
        )
        ground: str | None = Field(
            None, description="The name of a ground sensor, whose colour gives the network three more inputs."
        )
        landmarks: str | None = Field(
            None, description="The name of a landmarks sensor, which gives the network two more inputs for each mark."
        )
        landmark_scale: Positive = Field(
            10.0, description="The distance to a landmark that the network reads as 1, in metres."
        )
        energy: str | None = Field(
            None,
            description="The name of an energy sensor, which gives one more input. A robot goes inactive when it runs "
            "out.",
        )
        network: Literal["perceptron", "mlp", "elman", "echo_state"] = Field(
            "perceptron", description="The kind of neural network that the genome encodes."
        )
        hidden: list[Annotated[Count, Field(ge=1, le=10_000)]] = Field(
            [5], max_length=100, description="The widths of the hidden layers."
        )
        reservoir: Reservoir = Field(
            Reservoir(), description="The settings of the reservoir, if the network is an echo_state one."
        )
        reentrant_motors: bool = Field(False, description="Whether the last two motor outputs are inputs too.")
        virtual_outputs: Count = Field(
            0,
            le=1000,
            description="The number of further outputs, which drive nothing and come back as inputs in the next "
            "decision.",
        )
        generation: Positive = Field(40.0, description="The length of a generation, in seconds.")
        selection: Literal["random", "first", "best", "proportionate"] = Field(
            "random",
            description="How a robot picks among the genomes that it has received. `best` and `proportionate` go by "
            "fitness.",
        )
        fitness: Literal["speed", "energy"] = Field(
            "speed",
            description="What fitness measures: the mean forward speed while clear of obstacles, or the energy gained.",
        )
        mutation: Literal["adaptive", "fixed", "redraw"] = Field(
            "adaptive",
            description="How a genome changes: by a sigma that evolves with it, by a fixed sigma, or by being drawn "
            "anew.",
        )
        sigma: NonNegative = Field(0.1, description="The standard deviation of mutations at the start.")
        sigma_limits: Span = Field((0.001, 0.5), description="The least and the greatest value of an adaptive sigma.")
        sigma_step: Fraction = Field(0.35, description="The share by which an adaptive sigma changes.")
        sigma_chance: Fraction = Field(0.01, description="The chance that an adaptive sigma changes in a generation.")
        deaf_for: NonNegative = Field(
            40.0, description="How long a robot receives nothing after it goes inactive, in seconds."
        )
        listen_for: NonNegative | None = Field(
            None,
            description="How long an inactive robot then listens for a genome, in seconds. It listens for ever if "
            "absent.",
        )
        revive: bool = Field(True, description="Whether a genome brings an inactive robot back.")

    params: Params

    @cached_property
    def _network(self) -> Network | EchoStateNetwork | Reentrant:
        params = self.params
        landmarks = self.sensor_of("landmarks", Landmarks).nearest if params.landmarks else 0
        return network_of(params, len(self.sensor_of("sensor", Proximity).angles), landmarks)

    def arrays(self) -> Mapping[str, Array]:
        message = Array((WEIGHTS + self._network.weights,))
        return {
            "own": message,
            "kept": message,
            "context": Array((self._network.memory,)),
            "rank": Array(fill=math.inf),
            "lottery": Array((), np.int64),
            "active": Array((), np.bool_),
            "inactive_since": Array((), np.int64),
            "age": Array((), np.int64),  # decisions so far
            "score": Array(),
            "senders": Array((MAX_COUNTED,), np.bool_),
            "last": Array((2,)),  # senders heard and fitness, in the last generation
        }

    def setup(self) -> None:
        super().setup()
        params, inbox, size = self.params, self.sensor_of("inbox", Inbox), WEIGHTS + self._network.weights
        if inbox.size != size or inbox.channel not in self.robots.actuators:
            problem = f"needs an inbox of size {size}, and a signal actuator '{inbox.channel}' of size {size + 1}."
            raise SettingError(("inbox",), f"this network {problem}")
        if params.ground:
            self.sensor_of("ground", Ground)
        if params.energy or params.fitness == "energy":
            self._capacity = self.sensor_of("energy", Energy).capacity
        self._channel, self._selection = inbox.channel, SELECTIONS.index(params.selection)
        self._is_limited = getattr(self.robots.actuators[inbox.channel], "max_receivers", None) is not None
        self._lifetime, self._deaf_for = max(1, round(params.generation / self.dt)), round(params.deaf_for / self.dt)
        self._hears_until = (
            math.inf if params.listen_for is None else self._deaf_for + round(params.listen_for / self.dt)
        )

    def act(self, readings: Mapping[str, np.ndarray]) -> np.ndarray:
        memory, params = self.memory, self.params
        idle = memory.age - memory.inactive_since
        listening = memory.active | ((idle >= self._deaf_for) & (idle < self._hears_until))
        collect(
            readings[params.inbox], listening, self._selection, memory.lottery, memory.rank, memory.kept, memory.senders
        )
        if len(ending := np.flatnonzero(memory.age % self._lifetime == 0)):
            self._next_generation(ending, readings)
        if params.energy:
            self._deactivate(np.flatnonzero(memory.active & (readings[params.energy][:, 0] <= 0)))
        memory.age += 1

        rays = readings[params.sensor]
        clear = rays[:, :, proximity.DISTANCE] / self.rays.range
        outputs = self._network.run(memory.own[:, WEIGHTS:], self._inputs(readings, clear), memory.context)
        outputs *= memory.active[:, None]
        if params.fitness == "speed":
            memory.score += outputs[:, 0].clip(0) * (1 - np.abs(outputs[:, 1])) * clear.min(axis=1)
            fitness = memory.score / ((memory.age - 1) % self._lifetime + 1)
        else:
            fitness = readings[str(params.energy)][:, 1] - memory.score
        radio = getattr(self.outputs, self._channel)
        memory.own[:, FITNESS] = radio[:, 1 + FITNESS] = fitness
        if self._is_limited:
            # To the signal, each generation is a new message, and a deaf robot uses up no transmission.
            radio[:, 0] = np.where(memory.active, 1 + (memory.age - 1) // self._lifetime, listening - 1.0)
        if "led" in self.robots.actuators:
            self.outputs.led = _LIGHTS.take(np.where(memory.active, 0, 1 + listening), axis=0)
        return self.moving(outputs[:, 0], outputs[:, 1])

    def _inputs(self, readings: Mapping[str, np.ndarray], clear: np.ndarray) -> np.ndarray:
        params, rays = self.params, readings[self.params.sensor]
        columns = []
        for name in params.ray_inputs:
            if name in KINDS:
                columns.append(rays[:, :, proximity.KIND] == KINDS[name])
            elif name == "group":
                columns.append(rays[:, :, proximity.GROUP] * (rays[:, :, proximity.KIND] == ROBOT))
            else:
                columns.append(clear if name == "distance" else rays[:, :, proximity.HEADING] / math.pi)
        if params.ground:
            columns.append(readings[params.ground])
        if params.landmarks:
            columns.append((readings[params.landmarks] / (params.landmark_scale, math.pi)).reshape(len(clear), -1))
        if params.energy:
            columns.append(readings[params.energy][:, :1] / self._capacity)
        return np.concatenate([np.empty((len(clear), 0)), *columns], axis=1)

    def _deactivate(self, robots: np.ndarray) -> None:
        if len(robots):
            self.memory.active[robots], self.memory.inactive_since[robots] = False, self.memory.age[robots]
            getattr(self.outputs, self._channel)[robots, 0] = 0

    def _next_generation(self, robots: np.ndarray, readings: Mapping[str, np.ndarray]) -> None:
        memory, params = self.memory, self.params
        memory.last[robots] = np.column_stack([memory.senders[robots].sum(axis=1), memory.own[robots, FITNESS]])
        newborn = memory.age[robots] == 0
        inherits = np.isfinite(memory.rank[robots]) & (memory.active[robots] | params.revive)
        self._deactivate(robots[memory.active[robots] & ~inherits])
        memory.own[robots[inherits]] = self._mutated(memory.kept[robots[inherits]], self.robot_rng.of(robots[inherits]))
        memory.own[robots[newborn]] = self._drawn(self.robot_rng.of(robots[newborn]))
        living = robots[inherits | newborn]
        memory.active[living] = True
        getattr(self.outputs, self._channel)[living] = np.column_stack([np.ones(len(living)), memory.own[living]])
        memory.score[robots] = readings[str(params.energy)][robots, 1] if params.fitness == "energy" else 0
        memory.rank[robots], memory.senders[robots], memory.context[robots] = math.inf, False, 0
        memory.lottery[robots] = self.robot_rng.of(robots).keys("lottery").view(np.int64)

    def _drawn(self, rng: RobotRng) -> np.ndarray:
        genomes = 2 * rng.uniform("genome", WEIGHTS + self._network.weights) - 1
        genomes[:, FITNESS], genomes[:, SIGMA] = 0, self.params.sigma
        return genomes

    def _mutated(self, genomes: np.ndarray, rng: RobotRng) -> np.ndarray:
        params = self.params
        if params.mutation == "redraw":
            return self._drawn(rng)
        if params.mutation == "adaptive":
            change = np.sign(rng.normal("sigma")) * (rng.uniform("adapts") < params.sigma_chance)
            genomes[:, SIGMA] = np.clip(genomes[:, SIGMA] * (1 + change * params.sigma_step), *params.sigma_limits)
        weights = genomes[:, WEIGHTS:] + genomes[:, [SIGMA]] * rng.normal("mutation", self._network.weights)
        genomes[:, WEIGHTS:] = 1 - np.abs((weights + 1) % 4 - 2)  # reflected into -1 to 1
        return genomes

    def metrics(self) -> Mapping[str, float]:
        memory = self.memory
        met, fitness = memory.last.T if len(memory.last) else np.zeros((2, 1))
        return {
            "generation": max(int(memory.age.max(initial=0)) - 1, 0) // self._lifetime,
            "active": (memory.active | (memory.age == 0)).sum(),
            "met": met.mean(),
            "fitness_mean": fitness.mean(),
            "fitness_max": fitness.max(),
        }
