"""State, stepping and resetting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import Result, SimulationState
from simulation_interfaces.srv import ResetSimulation, SetSimulationState

from sim_node.ros.standard.serving import Refused, ServiceGroup, attempt
from sim_node.ros.standard.spawning import SpawningServices
from sim_node.ros.world import RosWorld
from sim_node.simulation.events import ViewChanges

Scope = ResetSimulation.Request


class SimulationServices:
    def __init__(
        self, server: ServiceGroup, world: RosWorld, spawning: SpawningServices, reset: Callable[[], None]
    ) -> None:
        self._runner, self._world, self._spawning, self._reset = server.runner, world, spawning, reset
        self._is_stopped, self._changes = False, ViewChanges(server.simulation.event_bus)
        server.add("GetSimulationState", self._get_state, "SIMULATION_STATE_GETTING")
        server.add("SetSimulationState", self._set_state, "SIMULATION_STATE_SETTING", "SIMULATION_STATE_PAUSE")
        resets = [f"SIMULATION_RESET{scope}" for scope in ("", "_TIME", "_STATE", "_SPAWNED")]
        server.add("ResetSimulation", lambda request, _: self._reset_scope(request.scope), *resets)
        steps = [f"STEP_SIMULATION_{way}" for way in ("SINGLE", "MULTIPLE", "ACTION")]
        server.add("StepSimulation", lambda request, _: self._step(request.steps), *steps, waits=True)
        ActionServer(
            server.node,
            SimulateSteps,
            "~/simulate_steps",
            self._simulate_steps,
            callback_group=server.callbacks,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _state(self) -> int:
        simulation = self._runner.simulation
        if not self._runner.paused:
            return SimulationState.STATE_PLAYING
        if (change := self._changes.pop()) and change.is_reset:
            self._is_stopped = False
        stopped = self._is_stopped and not simulation.steps
        return SimulationState.STATE_STOPPED if stopped else SimulationState.STATE_PAUSED

    def _get_state(self, _: Any, response: Any) -> None:
        response.state.state = self._state()

    def _set_state(self, request: Any, _: Any) -> None:
        wanted, now, codes = request.state.state, self._state(), SetSimulationState.Response
        if wanted == now:
            raise Refused(codes.ALREADY_IN_TARGET_STATE, "the simulation is in that state already.")
        if wanted == SimulationState.STATE_PLAYING:
            self._is_stopped = False
            self._runner.resume()
        elif wanted == SimulationState.STATE_PAUSED and now == SimulationState.STATE_PLAYING:
            self._runner.pause()
        elif wanted == SimulationState.STATE_STOPPED:
            self._runner.pause()
            self._reset_scope(Scope.SCOPE_ALL)
            self._changes.pop()
            self._is_stopped = True
        elif wanted == SimulationState.STATE_QUITTING:
            self._runner.stop()
        else:
            raise Refused(codes.INCORRECT_TRANSITION, f"cannot go from state {now} to {wanted}.")

    def _reset_scope(self, scope: int) -> None:
        scope = scope or Scope.SCOPE_ALL
        if not scope & (Scope.SCOPE_TIME | Scope.SCOPE_STATE | Scope.SCOPE_SPAWNED):
            raise Refused(Result.RESULT_FEATURE_UNSUPPORTED, f"scope {scope} is unknown. Add up 1, 2 and 4.")
        if scope & Scope.SCOPE_STATE:
            kept = {} if scope & Scope.SCOPE_SPAWNED else self._spawning.spawned()
            self._reset()
            for name, spawn in kept.items():
                self._spawning.spawn(*spawn, name)
        elif scope & Scope.SCOPE_SPAWNED:
            for name in self._spawning.spawned():
                self._runner.simulation.delete(name)
        if scope & Scope.SCOPE_TIME:
            self._world.restart_clock()

    def _step(self, steps: int) -> None:
        if not self._runner.paused:
            raise Refused(Result.RESULT_OPERATION_FAILED, "the simulation is playing. Pause it first.")
        self._runner.step(steps)

    def _simulate_steps(self, goal: Any) -> Any:
        def step_with_feedback() -> None:
            for done in range(1, goal.request.steps + 1):
                if goal.is_cancel_requested:
                    raise Refused(Result.RESULT_OPERATION_FAILED, f"cancelled after {done - 1} steps.")
                self._step(1)
                left = goal.request.steps - done
                goal.publish_feedback(SimulateSteps.Feedback(completed_steps=done, remaining_steps=left))

        result = attempt(step_with_feedback)
        if goal.is_cancel_requested:
            goal.canceled()
        elif result.result == Result.RESULT_OK:
            goal.succeed()
        else:
            goal.abort()
        return SimulateSteps.Result(result=result)
