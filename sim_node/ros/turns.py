"""Lockstep over ROS: a scan is the prompt, and a command is the answer."""

from __future__ import annotations

import math
import time

from sim_node.core.model import PERSON
from sim_node.messages.names import names_in, stacked_topic
from sim_node.messages.readings import LaserScans
from sim_node.messages.stacked import Stacked
from sim_node.ros.commands import Commands
from sim_node.ros.outlets import Outlets
from sim_node.runtime.lockstep import Lockstep
from sim_node.sensors.base import Sensor
from sim_node.simulation.engine import Engine

# Wall seconds between looks at who is connected.
LINK_INTERVAL = 0.1


class Turns:
    def __init__(self, commands: Commands, outlets: Outlets, timeout: float) -> None:
        self._commands, self._outlets = commands, outlets
        self.lockstep = Lockstep(timeout)
        # The first lidar of each group that is waited for, with each channel's name, row and scan topic.
        self._prompts: list[tuple[Sensor, list[tuple[str, int | None, tuple[str, str]]]]] = []
        self._some_run_free = False
        self._answers_void = False
        self._next_look = 0.0

    def serve(self, engine: Engine) -> None:
        self._prompts, self._some_run_free = [], False
        for crew in engine.crews.values():
            ros, group = crew.plan.ros, crew.group
            if crew.controller or not group.count or group.kind == PERSON:
                continue
            lidar = next((sensor for sensor in crew.sensors.values() if sensor.prompts_reply), None)
            if lidar is None or ros.mirror or not ros.lockstep:
                self._some_run_free = True
            elif ros.topics == "stacked":
                topic = (stacked_topic(group.name, lidar.name), Stacked.message_type)
                self._prompts.append((lidar, [(f"group {group.name}", None, topic)]))
            else:
                robots = enumerate(names_in(group, crew.plan))
                own = [(robot.name, row, (robot.topic(lidar.name), LaserScans.message_type)) for row, robot in robots]
                self._prompts.append((lidar, list(own)))
        self.lockstep.set_members(name for _, members in self._prompts for name, _, _ in members)

    def _look_at_links(self, now: float) -> None:
        links = {}
        for _, members in self._prompts:
            for name, _, scan in members:
                readers, writers = (
                    self._outlets.subscribers(*scan),
                    self._commands.channels[name].inbox.publishers(),
                )
                if readers and writers:
                    links[name] = readers + writers
        self.lockstep.see_links(links, now)
        self._next_look = now + LINK_INTERVAL

    def holds(self, patience: float) -> bool:
        lockstep, now = self.lockstep, time.monotonic()
        if now >= self._next_look:
            self._look_at_links(now)
        starting = not lockstep.started
        if lockstep.gathering(now):
            self._outlets.recount()
            time.sleep(patience)
            return True
        # What was sent before the start depends on the wall clock, and an answer from before a reset is void.
        if starting or (self._answers_void and not lockstep.pending):
            self._commands.discard()
            self._answers_void = False
        if lockstep.pending:
            channels = [self._commands.channels[name] for name in lockstep.pending]
            # Every answer is needed, so waiting on any one of them loses nothing.
            channels[-1].inbox.wait(patience)
            if self._answers_void:
                self._commands.discard(lockstep.hear)
            else:
                self._commands.take(channels, lockstep.hear)
            lockstep.expire(time.monotonic())
        return bool(lockstep.pending)

    def forget_answers_owed(self) -> None:
        """After a reset they are still waited for, or they would be taken for answers to later scans."""
        self._answers_void = True

    def scan_is_due(self, tick: int) -> bool:
        return any(lidar.schedule.due(tick) for lidar, _ in self._prompts)

    def prompt(self, tick: int) -> None:
        for lidar, members in self._prompts:
            if lidar.schedule.due(tick):
                sent = (lidar.output.fresh & (lidar.output.tick > 0)).tolist()
                self.lockstep.prompt((name for name, row, _ in members if row is None or sent[row]), time.monotonic())

    def speed_limit(self) -> float:
        return 1.0 if self._some_run_free or self.lockstep.needs_real_time else math.inf
