"""What all the standard services share: names, result codes and reaching the world's thread."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from simulation_interfaces import srv
from simulation_interfaces.msg import Result

from sim_node.core.errors import SimError, UnknownName
from sim_node.messages.names import MAP_FRAME
from sim_node.ros.poses import planar
from sim_node.runtime.runner import Runner


class Refused(SimError):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code


def attempt(action: Callable[[], object]) -> Result:
    try:
        action()
    except Refused as refusal:
        return Result(result=refusal.code, error_message=str(refusal))
    except UnknownName as error:
        return Result(result=Result.RESULT_NOT_FOUND, error_message=str(error))
    except SimError as error:
        return Result(result=Result.RESULT_OPERATION_FAILED, error_message=str(error))
    return Result(result=Result.RESULT_OK)


class Server:
    def __init__(self, node: Node, runner: Runner) -> None:
        self.node, self.runner, self.simulation = node, runner, runner.simulation
        self.callbacks = ReentrantCallbackGroup()
        self.features: list[str] = []

    def add(self, name: str, handler: Callable[[Any, Any], None], *features: str, waits: bool = False) -> None:
        """Serve a service, if this version has it. The handler runs between steps, unless it `waits` for some."""
        if not hasattr(srv, name):
            return

        def serve(request: Any, response: Any) -> Any:
            def handle() -> None:
                handler(request, response)

            result = attempt(handle if waits else lambda: self.runner.call(handle))
            if hasattr(response, "result"):
                response.result = result
            return response

        topic = "~/" + re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
        self.node.create_service(getattr(srv, name), topic, serve, callback_group=self.callbacks)
        self.features += features

    def pose_on_map(self, frame: str, pose: Any, invalid: int) -> tuple[float, float, float]:
        """A pose given in the map's frame or in an entity's."""
        x, y, yaw = planar(pose)
        if not math.isfinite(x + y + yaw):
            raise Refused(invalid, "the pose is not finite.")
        if frame in ("", "world", MAP_FRAME):
            return x, y, yaw
        world = self.simulation.engine.world
        if not world.model.has(frame):
            raise Refused(invalid, f"unknown frame '{frame}'. Use map, or an entity's name.")
        group, index = world.model.find(frame)
        x0, y0, yaw0 = world.bodies.pose[group.rows][index].tolist()
        return (
            x0 + math.cos(yaw0) * x - math.sin(yaw0) * y,
            y0 + math.sin(yaw0) * x + math.cos(yaw0) * y,
            yaw0 + yaw,
        )
