"""Keeping a path to the goal, and choosing the waypoint to head for. Places are in the map frame."""

from __future__ import annotations

import math

from sim_node.engine.kernels.jit import helper
from sim_node.engine.kernels.planning.a_star import Costmap, Search, block, clearance_at, is_clear, plan
from sim_node.engine.kernels.planning.vehicle import Memory
from sim_node.engine.kernels.scalars import least

# Metres ahead at which it rejoins a path that it has had to leave.
REJOIN_AFTER = 4.0


@helper
def replan(
    costmap: Costmap, search: Search, memory: Memory, i: int, x: float, y: float, goal: tuple, is_whole: bool
) -> None:
    """Find a whole new path, or else a way back onto the old one, which takes a far shorter search."""
    for place in memory.obstructions[i]:
        if place[2] > 0:
            block(costmap, search, place[0], place[1], place[2])
    path, join, length, room = memory.path[i], memory.next[i], memory.length[i], memory.path.shape[1]
    while 0 <= join < length <= room and math.hypot(path[join, 0] - x, path[join, 1] - y) < REJOIN_AFTER:
        join += 1
    is_local = 0 <= join < length - 1 < room and not is_whole
    to_x, to_y, rest = (path[join, 0], path[join, 1], length - 1 - join) if is_local else (goal[0], goal[1], 0)
    for k in range(1, rest + 1):
        path[room - k, 0], path[room - k, 1] = path[length - k, 0], path[length - k, 1]
    count = plan(costmap, search, x, y, to_x, to_y, path[: room - rest])
    if count and path[count - 1, 0] == to_x and path[count - 1, 1] == to_y:
        for k in range(room - rest, room):
            path[count, 0], path[count, 1], count = path[k, 0], path[k, 1], count + 1
    memory.length[i], memory.next[i] = count, 0


@helper
def remember_obstruction(memory: Memory, i: int, x: float, y: float, radius: float) -> None:
    """Put a circle first. It takes the place of one that is much the same, or else of the oldest."""
    obstructions, k = memory.obstructions[i], 0
    while k < len(obstructions) - 1 and math.hypot(obstructions[k, 0] - x, obstructions[k, 1] - y) > radius / 2:
        k += 1
    for later in range(k, 0, -1):
        for column in range(3):
            obstructions[later, column] = obstructions[later - 1, column]
    obstructions[0, 0], obstructions[0, 1], obstructions[0, 2] = x, y, radius


@helper
def next_waypoint(costmap: Costmap, search: Search, memory: Memory, i: int, x: float, y: float, goal: tuple) -> tuple:
    """Where to head for, and whether that is the goal. It stays where it is if there is no way."""
    path, k, here = memory.path[i], memory.next[i], clearance_at(costmap, x, y)
    if goal[0] != memory.goal[i, 0] or goal[1] != memory.goal[i, 1]:
        memory.goal[i, 0], memory.goal[i, 1] = goal
        memory.length[i], memory.replan_in[i], memory.tries[i], memory.obstructions[i] = 0, 0.0, 0.0, 0.0
    is_lost = not 0 <= k < memory.length[i] <= len(path)
    if not is_lost:
        needed = least(costmap.tight, here) - 0.3 * costmap.cell
        needed = least(needed, clearance_at(costmap, path[k, 0], path[k, 1]) - costmap.cell)
        is_lost = not is_clear(costmap, x, y, path[k, 0], path[k, 1], needed)
    if is_lost and memory.replan_in[i] <= 0:
        replan(costmap, search, memory, i, x, y, goal, False)
        k, memory.replan_in[i] = 0, 0.5 if memory.length[i] else 5.0
    if not 0 <= k < memory.length[i] <= len(path):
        return x, y, False
    is_last, away = path[k, 0] == goal[0] and path[k, 1] == goal[1], math.hypot(path[k, 0] - x, path[k, 1] - y)
    if k + 1 < memory.length[i] and away < 5 * costmap.tight:
        then_x, then_y = path[k + 1, 0], path[k + 1, 1]
        wanted = least(clearance_at(costmap, path[k, 0], path[k, 1]), clearance_at(costmap, then_x, then_y))
        if away < costmap.cell or is_clear(costmap, x, y, then_x, then_y, least((wanted + costmap.tight) / 2, here)):
            memory.next[i] += 1
    elif not is_last and away < costmap.tight:
        memory.next[i] += 1
    return path[k, 0], path[k, 1], is_last
