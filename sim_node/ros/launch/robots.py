"""The robots of a scenario as the nodes that are started for them see them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sim_node.plugins.info import Rays, SensorInfo
from sim_node.ros.launch.actions import NodeAction, joined, tf_remappings
from sim_node.ros.messages.names import RobotNames, names_in
from sim_node.scenario.compile import Scenario
from sim_node.scenario.plans import GroupSpec


@dataclass(frozen=True)
class LaunchedRobot:
    group: str
    plan: GroupSpec
    sensors: Mapping[str, SensorInfo]
    names: RobotNames
    base: str  # the namespace of the whole launch, absolute

    @property
    def namespace(self) -> str:
        return joined(self.base, self.names.namespace)

    @property
    def has_own_tf(self) -> bool:
        return self.names.tf_topic("tf") != "/tf"

    @property
    def tf_namespace(self) -> str:
        return self.namespace if self.has_own_tf else self.base

    @property
    def use_sim_time(self) -> bool:
        return self.names.ros.stamps == "sim"

    @property
    def lidar_names(self) -> list[str]:
        return [name for name, info in self.sensors.items() if info.kind == "laser_scan"]

    @property
    def lidar_name(self) -> str:
        return self.lidar_names[0]

    @property
    def lidar(self) -> Rays:
        """Those of its first lidar."""
        rays = self.sensors[self.lidar_name].rays
        assert rays
        return rays

    def topic(self, name: str) -> str:
        topic = self.names.topic(name)
        return topic if topic.startswith("/") else joined(self.base, topic)

    def node(self, name: str, command: Sequence[str]) -> NodeAction:
        """A node that is bound to this robot."""
        parameters: dict[str, bool | float] = {"use_sim_time": self.use_sim_time}
        return NodeAction(name, command, self.names.namespace, parameters, tf_remappings(self.tf_namespace))


def robots_in(scenario: Scenario, base: str = "/") -> list[LaunchedRobot]:
    """Those that have topics of their own."""
    groups = scenario.model().groups
    with scenario.building():
        sensors = {group: robot.sensors for group, robot in scenario.robots.items()}
    return [
        LaunchedRobot(group, plan, sensors[group], names, base)
        for group, plan in scenario.plans.items()
        if plan.drive
        for names in names_in(groups[group], plan)
    ]
