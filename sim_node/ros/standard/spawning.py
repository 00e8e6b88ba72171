"""Spawning and deleting. A resource's URI is the name of a group or of a built-in profile."""

from __future__ import annotations

import itertools
from typing import Any

from simulation_interfaces import msg, srv
from simulation_interfaces.msg import Spawnable

from sim_node.core import resources
from sim_node.core.errors import InputError, suggest
from sim_node.core.model import PERSON
from sim_node.core.params import check_ros_name
from sim_node.ros.messages.names import names_in, spawned_namespace
from sim_node.ros.standard.serving import Refused, ServiceGroup, attempt
from sim_node.scenario.ros_checks import check_namespace
from sim_node.scenario.schema import RosSettings
from sim_node.simulation.events import ViewChanges

Codes = srv.SpawnEntity.Response
Spawn = tuple[str, tuple[float, float, float], str | None]  # kind, pose, namespace


def _resource(message: Any) -> Any:
    """Version 2 nests the fields that version 1 has directly."""
    return getattr(message, "entity_resource", message)


class SpawningServices:
    def __init__(self, server: ServiceGroup) -> None:
        self._server, self._simulation = server, server.simulation
        self._spawned: dict[str, Spawn] = {}
        self._changes = ViewChanges(self._simulation.event_bus)
        server.add("SpawnEntity", self._spawn_entity, "SPAWNING")
        server.add("SpawnEntities", self._spawn_entities, "SPAWNING_ENTITIES", "SPAWNING_BATCH")
        server.add("DeleteEntity", self._delete_entity, "DELETING")
        server.add("GetSpawnables", self._get_spawnables, "SPAWNABLES")

    def spawned(self) -> dict[str, Spawn]:
        """What has been spawned since the last reset and is still there."""
        model, was_reset = self._simulation.view.model, (change := self._changes.pop()) and change.is_reset
        self._spawned = {name: spawn for name, spawn in self._spawned.items() if model.has(name) and not was_reset}
        return dict(self._spawned)

    def spawn(self, kind: str, pose: tuple[float, float, float], namespace: str | None, name: str) -> str:
        earlier = self.spawned()
        name = self._simulation.spawn(kind, pose, name, namespace=namespace)
        self._spawned = {**earlier, name: (kind, pose, namespace)}
        return name

    def _kinds(self) -> dict[str, str]:
        profiles = dict.fromkeys(resources.profiles(), "a robot of this built-in profile")
        return {**profiles, **dict.fromkeys(self._simulation.scenario.plans, "one more of this group")}

    def _get_spawnables(self, _: Any, response: Any) -> None:
        for kind, description in self._kinds().items():
            response.spawnables.append(Spawnable(description=description))
            _resource(response.spawnables[-1]).uri = kind

    def _spawn_entity(self, request: Any, response: Any) -> None:
        kind = self._kind(_resource(request))
        name = self._free_name(request.name, kind, request.allow_renaming)
        namespace = self._free_namespace(request.entity_namespace.strip("/"), kind, name)
        start = request.initial_pose
        pose = self._server.pose_on_map(start.header.frame_id, start.pose, Codes.INVALID_POSE)
        try:
            response.entity_name = self.spawn(kind, pose, namespace, name)
        except InputError as error:
            raise Refused(Codes.INVALID_POSE, str(error)) from None

    def _free_namespace(self, asked: str, kind: str, name: str) -> str | None:
        """None if the name gives the right one, or if such a body has no topics."""
        view = self._simulation.view
        plan = view.scenario.plans.get(kind)
        if plan and not plan.drive:
            return None
        if plan and (plan.ros.topics == "stacked" or plan.kind == PERSON):
            if asked:
                raise Refused(Codes.NAMESPACE_INVALID, f"group '{kind}' shares its topics. Give no namespace.")
            return None
        wanted = asked or spawned_namespace(plan.ros if plan else RosSettings(), name)
        try:
            check_namespace(wanted)
        except InputError as error:
            raise Refused(Codes.NAMESPACE_INVALID, str(error)) from None
        for robot in (each for fleet in view.fleets.values() for each in names_in(fleet.group, fleet.plan)):
            if robot.namespace == wanted:
                raise Refused(Codes.NAMESPACE_INVALID, f"{robot.name} has the namespace '{wanted}'. Choose another.")
        return asked or None

    def _kind(self, resource: Any) -> str:
        if resource.uri in self._kinds():
            return resource.uri
        hint = f"Set uri to a group's or a profile's name. {suggest(resource.uri, self._kinds())}"
        raise Refused(Codes.UNSUPPORTED_FORMAT if resource.uri or resource.resource_string else Codes.NO_RESOURCE, hint)

    def _free_name(self, asked: str, kind: str, may_rename: bool) -> str:
        taken = self._simulation.view.model.has
        try:
            check_ros_name(asked or (kind if may_rename else ""))
        except ValueError as error:
            raise Refused(Codes.NAME_INVALID, f"{error}.") from None
        if asked and not taken(asked):
            return asked
        if not may_rename:
            raise Refused(Codes.NAME_NOT_UNIQUE, f"the name '{asked}' is taken. Choose another, or allow renaming.")
        return next(name for number in itertools.count() if not taken(name := f"{asked or kind}_{number}"))

    def _spawn_entities(self, request: Any, response: Any) -> None:
        for each in request.spawn_requests:
            outcome = msg.SpawnResult()
            outcome.result = attempt(lambda: self._spawn_entity(each, outcome))  # noqa: B023 - called at once
            response.results.append(outcome)
        if failed := sum(outcome.result.result != msg.Result.RESULT_OK for outcome in response.results):
            raise Refused(srv.SpawnEntities.Response.ENTITIES_SPAWN_FAILED, f"{failed} could not be spawned.")

    def _delete_entity(self, request: Any, _: Any) -> None:
        self._simulation.delete(request.entity)
