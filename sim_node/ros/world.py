"""The world as a ROS front end: commands in before each step, messages out after it."""

from __future__ import annotations

import logging
import math
import time
from typing import Any

from sim_node.messages.annotations import Names, Trails
from sim_node.messages.catalogue import CLOCK_TOPIC, MAP_TOPIC, map_stream, publishes_map, streams_of
from sim_node.messages.stream import Stamps
from sim_node.ros.clock import ClockPublisher
from sim_node.ros.commands import Commands
from sim_node.ros.inboxes import FleetNode
from sim_node.ros.localization import AMCL_POSE, InitialPoses, PoseEstimates
from sim_node.ros.mirror import Mirrors
from sim_node.ros.outlets import Outlets
from sim_node.ros.turns import Turns
from sim_node.runtime.runner import FrontEnd, Runner
from sim_node.simulation.engine import Engine
from sim_node.simulation.journal import Listener

log = logging.getLogger("sim")

# The ROS graph is read this often in seconds, or less often if that would take more than this share of the time.
GRAPH_INTERVAL, GRAPH_SHARE = 0.25, 0.005
# The journal's changes that move bodies, or bring or take some.
DISPLACING = frozenset({"teleport", "place", "spawn", "delete", "define", "reset", "restore"})
# ns. TF buffers pass over a second transform with the same stamp.
NUDGE = 1000


class RosWorld(FrontEnd, Listener):
    def __init__(self, node: FleetNode, runner: Runner, lockstep_timeout: float | None, speed_given: bool) -> None:
        self._node, self._runner, self._simulation = node, runner, runner.simulation
        self._speed_given = speed_given
        scenario = self._simulation.engine.scenario
        self._stamp_kind = scenario.settings.ros.stamps
        self._stamps = Stamps(self._simulation.engine.world.clock)
        self._clock = ClockPublisher(node)
        self._outlets = Outlets(node)
        self._mirrors = Mirrors(node, self._simulation)
        self._pose_estimates = PoseEstimates(node, self._simulation)
        self._initial_poses = InitialPoses(node, self._simulation, self._stamps)
        self._unpublished: set[str] = set()  # kinds of change since the last step
        self._simulation.journal.listeners.append(self)
        self.commands = Commands(node, lossless=lockstep_timeout is not None)
        self.turns = None if lockstep_timeout is None else Turns(self.commands, self._outlets, lockstep_timeout)
        self._rivals = {
            node.resolve_topic_name(CLOCK_TOPIC): "Time will jump about: stop it, or use another ROS_DOMAIN_ID."
        }
        if publishes_map(scenario):
            self._map_outlet = Outlets(node)
            self._map_outlet.serve([map_stream(scenario.map.occupancy, self._stamp_kind)], self._stamps)
            self._rivals[node.resolve_topic_name(MAP_TOPIC)] = "Turn ours off with --set ros.publish_map=false."
        self._engine: Engine | None = None
        self._resets = self._simulation.resets
        self._next_graph_look = 0.0
        self._warned_of_amcl = False
        self.follow_engine()

    def follow_engine(self) -> None:
        """Catch up with a reset, restore, spawn or delete."""
        engine = self._simulation.engine
        if engine is self._engine:
            return
        was_reset, self._resets = self._resets != self._simulation.resets, self._simulation.resets
        if was_reset:
            self._stamps.offset = self._step_stamp() - engine.world.clock.nanoseconds(engine.world.clock.tick)
        self._engine, self._stamps.clock = engine, engine.world.clock
        self._outlets.serve([*streams_of(engine), Names(engine), Trails(engine)], self._stamps)
        self.commands.serve(engine)
        self._mirrors.serve(engine)
        self._pose_estimates.serve()
        self._initial_poses.serve(was_reset)
        if self.turns:
            self.turns.serve(engine)
        if was_reset and self.turns:
            self.turns.forget_answers_owed()
        elif was_reset:
            self.commands.discard()

    def restart_clock(self) -> None:
        """Make the time now zero, which is a jump back for every node."""
        self.follow_engine()
        self._stamps.offset, self._stamps.nudge = self._stamps.offset - self._step_stamp(), 0
        self._clock.advance(self._stamps.now(self._stamp_kind), urgent=True)

    def now(self) -> int:
        """Nanoseconds, as in the stamps."""
        self.follow_engine()
        return self._step_stamp() if self._stamp_kind == "sim" else self._stamps.now("wall")

    def _step_stamp(self) -> int:
        return self._stamps.now("sim") - self._stamps.nudge

    def changed(self, kind: str, details: dict[str, Any]) -> None:
        if kind in DISPLACING:
            self._unpublished.add(kind)

    def _publish_change(self) -> None:
        """No step will show it while the world is paused. In lockstep a scan would ask for one command too many."""
        with_readings = "teleport" in self._unpublished and not self.turns
        self._unpublished.clear()
        self._stamps.nudge = min(self._stamps.nudge + NUDGE, self._stamps.clock.nanoseconds(1) - 1)
        self._stamps.note_wall_time()
        self._clock.advance(self._stamps.now(self._stamp_kind), urgent=True)
        self._outlets.recount()
        self._outlets.publish(self._stamps, lambda each: each.shows_poses or (each.shows_readings and with_readings))

    def attend(self) -> None:
        self.follow_engine()
        self._clock.idle()
        if self._runner.paused:
            self._mirrors.take()
            if self._unpublished:
                self._publish_change()
        self._initial_poses.publish()
        if (started := time.monotonic()) >= self._next_graph_look:
            cost = time.thread_time()
            self._look_at_graph()
            self._next_graph_look = started + max(GRAPH_INTERVAL, (time.thread_time() - cost) / GRAPH_SHARE)

    def _look_at_graph(self) -> None:
        topics = dict(self._node.get_topic_names_and_types())
        self.commands.fit_to_publishers(topics)
        self._pose_estimates.take()
        for robot in [] if self._warned_of_amcl else self._pose_estimates.robots.values():
            if (topic := self._node.resolve_topic_name(robot.topic(AMCL_POSE))) in topics:
                self._warned_of_amcl = self._node.count_publishers(topic) > 0
            if self._warned_of_amcl:
                settings = "--set ros.publish_localization=false --set ros.publish_initial_pose=true"
                log.warning("AMCL and sim both publish map to odom for %s. Leave it to AMCL: %s", robot.name, settings)
                break
        for topic in [topic for topic in self._rivals if self._node.count_publishers(topic) > 1]:
            log.warning("another node publishes %s too. %s", topic, self._rivals.pop(topic))

    def holds(self, patience: float) -> bool:
        return self.turns is not None and self.turns.holds(patience)

    def speed_limit(self) -> float:
        return self.turns.speed_limit() if self.turns and not self._speed_given else math.inf

    def before_step(self) -> None:
        self.follow_engine()
        self._mirrors.take()
        self.commands.take(self.commands.worth_polling(), self.turns.lockstep.hear if self.turns else None)

    def after_step(self) -> None:
        tick = self._stamps.clock.tick
        self._stamps.nudge = 0
        self._unpublished.clear()
        self._stamps.note_wall_time()
        prompting = self.turns is not None and self.turns.scan_is_due(tick)
        self._clock.advance(self._stamps.now(self._stamp_kind), urgent=prompting)
        self._outlets.publish(self._stamps, lambda stream: stream.due(tick))
        if self.turns and prompting:
            self.turns.prompt(tick)
