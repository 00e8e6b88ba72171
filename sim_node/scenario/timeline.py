"""The keys of a scenario's `timeline`: things that happen at a simulated time."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Annotated, Any

from pydantic import Field, model_validator

from sim_node.core import resources
from sim_node.core.errors import SettingError, check_known, suggest
from sim_node.core.params import Name, NonNegative, Params, Pose, TopicName

KINDS = ("teleport", "spawn", "delete", "door", "publish", "action")
InterfaceName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*/((msg|action)/)?[A-Z][A-Za-z0-9]*$")]


class Teleport(Params):
    name: Name = Field(description="The robot, person or object.")
    pose: Pose = Field(description="x, y and yaw on the map.")
    z: NonNegative | None = Field(None, description="The height in a tank, in metres.")


class Spawn(Params):
    group: Name = Field(description="A group's name, or a built-in profile's.")
    pose: Pose | None = Field(None, description="x, y and yaw on the map; a random free place if absent.")
    name: Name | None = Field(None, description="The group's next numbered name if absent.")


class DoorEvent(Params):
    name: Name = Field(description="The door.")
    open: bool | None = Field(True, description="Whether it is held open or shut; null lets it open by nearness.")


class Publish(Params):
    topic: TopicName = Field(description="Where the message goes.")
    type: InterfaceName = Field(description="Such as std_msgs/msg/Bool.")
    message: dict[str, Any] = Field(default_factory=dict, description="Its fields. An empty stamp gets the time.")


class Action(Params):
    name: TopicName = Field(description="The action's name, such as navigate_to_pose.")
    type: InterfaceName = Field(description="Such as nav2_msgs/action/NavigateToPose.")
    goal: dict[str, Any] = Field(default_factory=dict, description="The goal's fields. An empty stamp gets the time.")


class Event(Params):
    at: NonNegative = Field(description="Simulated seconds from the start, or from the last reset.")
    teleport: Teleport | None = Field(None, description="Move a body.")
    spawn: Spawn | None = Field(None, description="Add a body.")
    delete: Name | None = Field(None, description="Remove the body of this name.")
    door: DoorEvent | None = Field(None, description="Open or shut a door.")
    publish: Publish | None = Field(None, description="Publish one ROS message.")
    action: Action | None = Field(None, description="Send a goal to a ROS action server.")

    @model_validator(mode="after")
    def _one_kind(self) -> Event:
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"should have one of {', '.join(KINDS)}. Give each its own entry")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def needs_ros(self) -> bool:
        return self.kind in ("publish", "action")


def check_timeline(events: Sequence[Event], groups: Collection[str], names: Collection[str]) -> None:
    """Follows who is in the world, from the `names` that it starts with."""
    present, numbered = set(names), set[str]()
    for index, event in sorted(enumerate(events), key=lambda each: each[1].at):
        keys = ("timeline", index, event.kind)
        if spawn := event.spawn:
            check_known((*keys, "group"), "group or profile", spawn.group, {*groups, *resources.profiles()})
            if spawn.name in present:
                raise SettingError((*keys, "name"), f"'{spawn.name}' is taken at {event.at:g} s. Choose another.")
            (present if spawn.name else numbered).add(spawn.name or spawn.group)
        elif name := event.delete or (event.teleport and event.teleport.name) or (event.door and event.door.name):
            if name not in present and name.rpartition("_")[0] not in numbered:
                raise SettingError(keys, f"there is no '{name}' at {event.at:g} s. {suggest(name, present)}")
            present -= {event.delete}
