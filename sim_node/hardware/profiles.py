"""A profile on its own, in a world that is only there to check it or to drive it in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from sim_node.core.errors import InputError
from sim_node.scenario.compile import Scenario, load_scenario

GROUP = "robot"
# m from the middle of the floor to its walls.
FLOOR = 1e6


def on_an_empty_floor(group: Mapping[str, Any], origin: str) -> Scenario:
    """One robot at the origin. Errors are laid at `origin`, since the user has written no scenario."""
    floor = {"x_margin": [-FLOOR, FLOOR], "y_margin": [-FLOOR, FLOOR]}
    alone = {**group, "count": 1, "poses": [[0, 0, 0]], "controller": None}
    try:
        scenario = load_scenario({"version": 1, "map": floor, "groups": {GROUP: alone}})
        with scenario.building():
            scenario.fleet_info(GROUP)
    except InputError as error:
        raise InputError(str(error).replace("the scenario", origin, 1).replace(f"groups.{GROUP}.", "", 1)) from None
    return scenario


def profile_name(scenario: Scenario) -> str:
    """As the user gave it."""
    return scenario.description.data["groups"][GROUP]["profile"]


def profile_data(profile: str | None) -> dict[str, Any]:
    """The keys of a built-in profile, a profile's file or a robot description, with the files in it made absolute."""
    scenario = on_an_empty_floor({"profile": profile} if profile else {}, "--profile")
    group = scenario.description.resolved()["groups"][GROUP]
    return {key: value for key, value in group.items() if key not in ("profile", "count", "poses", "controller")}
