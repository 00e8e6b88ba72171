"""What a launch starts, as plain data. Standard library only: `ros2 launch` may run on another Python."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class NodeAction:
    """A node, as launch_ros's `Node` takes it."""

    name: str
    command: Sequence[str]
    namespace: str = ""  # below the launch's own
    parameters: dict[str, bool | float] = field(default_factory=dict)
    remappings: Sequence[tuple[str, str]] = ()
    essential: bool = False  # whether its end ends the launch
    is_node: bool = True  # false for a command that takes no ROS arguments

    @property
    def full_command(self) -> list[str]:
        """With ROS's arguments, for starting it without launch_ros."""
        rules = [*([("__ns", f"/{self.namespace}")] if self.namespace else []), *self.remappings]
        words = [word for source, target in rules for word in ("-r", f"{source}:={target}")]
        words += [word for key, value in self.parameters.items() for word in ("-p", f"{key}:={str(value).lower()}")]
        return [*self.command, *(["--ros-args", *words] if words else [])]


@dataclass(frozen=True)
class IncludeAction:
    """Another package's launch file."""

    path: str
    arguments: dict[str, str]
    namespace: str = ""  # below the launch's own
    remappings: Sequence[tuple[str, str]] = ()
    parameters: dict[str, float] = field(default_factory=dict)  # for all its nodes, even those that read no file


@dataclass(frozen=True)
class LaunchPlan:
    nodes: list[NodeAction]  # the world first
    includes: list[IncludeAction]
    environment: dict[str, str]


def joined(*parts: str) -> str:
    """An absolute ROS name from namespaces and a name, any of which may be empty."""
    return "/" + "/".join(filter(None, (part.strip("/") for part in parts)))


def tf_remappings(namespace: str) -> list[tuple[str, str]]:
    """tf2 names its topics absolutely, so a namespace alone does not move them."""
    return [(f"/{name}", joined(namespace, name)) for name in ("tf", "tf_static") if namespace.strip("/")]
