"""The services of `simulation_interfaces`, 1.x and 2.x. Imported only where that package is installed."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from simulation_interfaces.msg import SimulatorFeatures

from sim_node.ros.standard.entities import EntityServices
from sim_node.ros.standard.serving import ServiceGroup
from sim_node.ros.standard.simulation import SimulationServices
from sim_node.ros.standard.spawning import SpawningServices
from sim_node.ros.world import RosWorld
from sim_node.simulation.runner import Runner


def serve_standard_interfaces(node: Node, runner: Runner, world: RosWorld, reset: Callable[[], None]) -> None:
    server = ServiceGroup(node, runner)
    spawning = SpawningServices(server)
    EntityServices(server, world)
    SimulationServices(server, world, spawning, reset)

    def features(_: Any, response: Any) -> None:
        # An older version of the package lacks the newer features' names.
        known = [name for name in server.features if hasattr(SimulatorFeatures, name)]
        response.features.features = sorted(getattr(SimulatorFeatures, name) for name in known)
        response.features.custom_info = "sim: spawn by a group's or a profile's name; see get_spawnables"

    server.add("GetSimulatorFeatures", features)
