"""Draws the built-in maps into maps/. Run it after changing a plan; all figures are metres."""

from __future__ import annotations

import json
import math
import random
from pathlib import Path

import cv2
import numpy as np
import shapely

MAPS = Path(__file__).resolve().parents[1] / "maps"
RESOLUTION = 0.05
BLACK, WHITE = 0, 254


class Plan:
    """A floor with an outer wall, drawn with y up."""

    def __init__(self, width: float, height: float) -> None:
        self.cells = np.full((round(height / RESOLUTION), round(width / RESOLUTION)), BLACK, np.uint8)
        self.box(0.15, 0.15, width - 0.3, height - 0.3, WHITE)

    def box(self, x: float, y: float, width: float, height: float, shade: int = BLACK) -> None:
        x0, y0, x1, y1 = (round(value / RESOLUTION) for value in (x, y, x + width, y + height))
        self.cells[y0:y1, x0:x1] = shade

    def disc(self, x: float, y: float, radius: float) -> None:
        row, column = (np.indices(self.cells.shape) + 0.5) * RESOLUTION
        self.cells[np.hypot(column - x, row - y) <= radius] = BLACK

    def wall_x(self, y: float, start: float, end: float, doors: tuple[float, ...] = (), door: float = 1.4) -> None:
        self.box(start, y, end - start, 0.15)
        for middle in doors:
            self.box(middle - door / 2, y, door, 0.15, WHITE)

    def wall_y(self, x: float, start: float, end: float, doors: tuple[float, ...] = (), door: float = 1.4) -> None:
        self.box(x, start, 0.15, end - start)
        for middle in doors:
            self.box(x, middle - door / 2, 0.15, door, WHITE)

    def table(self, x: float, y: float, radius: float, chairs: int) -> None:
        self.disc(x, y, radius)
        for angle in np.arange(chairs) * math.tau / chairs + 0.6:
            self.disc(x + (radius + 0.35) * math.cos(angle), y + (radius + 0.35) * math.sin(angle), 0.2)

    def save(self, name: str, description: str, origin: tuple[float, float] = (0.0, 0.0)) -> None:
        cv2.imwrite(str(MAPS / f"{name}.png"), self.cells[::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])
        (MAPS / f"{name}.yaml").write_text(
            f"description: {description}\nimage: {name}.png\nresolution: {RESOLUTION}\n"
            f"origin: [{origin[0]}, {origin[1]}, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
        )


def office() -> None:
    plan = Plan(30, 18)
    plan.wall_x(13, 0, 30, doors=(3.6, 8.6, 13.6, 17, 23, 26.5))
    for x in (5, 10, 15, 24.5):
        plan.wall_y(x, 13, 18)
    for x in (0, 5, 10):
        plan.box(x + 0.15, 15.6, 2.4, 0.8)
        plan.disc(x + 1.3, 17, 0.25)
        plan.box(x + 4.5, 15.5, 0.5, 2.4)
    plan.box(17.3, 15.1, 5, 1.2)
    for x in np.arange(17.8, 22, 1.0):
        plan.disc(x, 14.75, 0.2)
        plan.disc(x, 16.65, 0.2)
    plan.table(27.4, 15.9, 0.6, 4)
    plan.wall_y(21, 0, 10.15, doors=(2.2, 7.8), door=1.8)
    plan.wall_x(10, 21, 30, doors=(25.5,), door=2.4)
    plan.box(29.1, 0.15, 0.75, 6)
    plan.box(24, 0.15, 5.5, 0.7)
    for x, y in ((24, 4), (27, 3.4), (26.8, 7.2)):
        plan.table(x, y, 0.5, 4)
    for x in (2.2, 8.4):
        for y in (2.2, 7.2):
            plan.box(x, y, 4, 1.5)
            for seat in (0.7, 2, 3.3):
                plan.disc(x + seat, y - 0.35, 0.2)
                plan.disc(x + seat, y + 1.85, 0.2)
    plan.box(15.2, 0.15, 4, 0.8)
    plan.box(15.2, 0.15, 0.8, 3)
    plan.disc(17.8, 2.5, 0.5)
    for x in (7.3, 14.5, 18):
        plan.box(x - 0.2, 10.8, 0.4, 0.4)
    plan.table(17, 7, 0.8, 6)
    for x, y in ((0.7, 12.4), (29.3, 12.4), (20.4, 5)):
        plan.disc(x, y, 0.35)
    plan.save("office", "Rooms, desks and a canteen; 30 x 18 m, an image.")


def warehouse() -> None:
    plan = Plan(36, 20)
    stock = random.Random(4)
    for y in np.arange(2.6, 18, 3.4):
        for start in (11, 23.5):
            plan.box(start, y + 0.5, 10, 0.2)
            for bay in range(9):
                plan.box(start + 1.225 * bay, y, 0.2, 1.2)
            for bay in range(8):
                for side in (0.05, 0.65):
                    if stock.random() < 0.8:
                        plan.box(start + 1.225 * bay + 0.3, y + side, 0.85, 0.5)
    for y in (3, 8, 13):
        plan.box(0.15, y, 0.6, 0.3)
        plan.box(0.15, y + 3.2, 0.6, 0.3)
    for y in (5, 10, 15):
        plan.disc(9.4, y, 0.25)
    plan.save("warehouse", "Ten racks and an open loading dock; 36 x 20 m, an image.")


def flat() -> None:
    plan = Plan(10, 7)
    plan.wall_y(5.8, 0, 7, doors=(2.3, 4.6), door=1.0)
    plan.wall_x(3.3, 5.8, 10)
    plan.wall_x(4.6, 0, 3.2)
    plan.box(0.15, 6.25, 3.4, 0.6)
    plan.box(0.15, 0.8, 0.85, 2.2)
    plan.box(0.15, 0.15, 2.2, 0.8)
    plan.table(4.6, 0.95, 0.4, 0)
    plan.box(1.2, 4.2, 1.6, 0.4)
    plan.disc(5.3, 6.4, 0.3)
    plan.box(7.9, 4.6, 1.95, 1.6)
    plan.box(5.95, 6.25, 1.2, 0.6)
    plan.box(8.2, 0.15, 1.65, 0.7)
    plan.disc(9, 1.2, 0.22)
    plan.box(7.2, 2.9, 2.65, 0.4)
    plan.save("flat", "Three rooms for a TurtleBot; 10 x 7 m, an image.", origin=(-3.0, -2.3))


def save_polygons(name: str, description: str, margins: tuple[float, ...], obstacles: list) -> None:
    rows = ",\n".join(f"    {json.dumps(np.round(np.array(corners, float), 3).tolist())}" for corners in obstacles)
    (MAPS / f"{name}.json").write_text(
        f'{{\n  "description": "{description}",\n  "x_margin": [{margins[0]}, {margins[1]}],\n'
        f'  "y_margin": [{margins[2]}, {margins[3]}],\n  "obstacles": [\n{rows}\n  ]\n}}\n'
    )


def corners_of(shape: shapely.Geometry) -> list:
    return list(shape.exterior.coords[:-1])


def arena() -> None:
    pillars = [
        corners_of(shapely.Point(3.6 * math.cos(angle), 3.6 * math.sin(angle)).buffer(0.5, quad_segs=2))
        for angle in np.arange(6) * math.tau / 6
    ]
    bevels = [[(6 * x, 6 * y), (4 * x, 6 * y), (6 * x, 4 * y)] for x in (-1, 1) for y in (-1, 1)]
    save_polygons("arena", "An octagon with six pillars; 12 x 12 m, polygons.", (-6, 6, -6, 6), pillars + bevels)


def maze(columns: int = 10, rows: int = 7, pitch: float = 2.0) -> None:
    choices, visited, trail = random.Random(11), {(0, 0)}, [(0, 0)]
    cells = [(x, y) for x in range(columns) for y in range(rows)]
    walls = {(a, b) for a in cells for b in ((a[0] + 1, a[1]), (a[0], a[1] + 1)) if b in cells}
    while trail:
        doors = sorted(wall for wall in walls if trail[-1] in wall and not set(wall) <= visited)
        if not doors:
            trail.pop()
            continue
        walls.remove(door := choices.choice(doors))
        trail += set(door) - visited
        visited.update(door)
    lines = [[(bx, by), (ax + 1, ay + 1)] for (ax, ay), (bx, by) in sorted(walls)]
    solid = shapely.MultiLineString((np.array(lines) * pitch).tolist()).buffer(
        0.1, cap_style="square", join_style="mitre"
    )
    obstacles = [corners_of(part.simplify(1e-6)) for part in shapely.get_parts(solid)]
    save_polygons("maze", "One way between any two places; 20 x 14 m, polygons.", (0, 20, 0, 14), obstacles)


def racetrack() -> None:
    line = np.array([(-13, -7), (0, -7), (14, -7), (15, 8), (6, 8), (4, -1), (-3, -1), (-5, 8), (-15, 7)], float)
    for _ in range(3):
        following = np.roll(line, -1, axis=0)
        line = np.stack([0.75 * line + 0.25 * following, 0.25 * line + 0.75 * following], axis=1).reshape(-1, 2)
    track = shapely.LinearRing(line).buffer(1.5, join_style="mitre")
    # An obstacle has no holes, so the outfield is two halves.
    halves = [shapely.box(x, -10, x + 17, 10).difference(shapely.Polygon(track.exterior)) for x in (-17, 0)]
    obstacles = [corners_of(part) for half in halves for part in shapely.get_parts(half)]
    obstacles.append(list(track.interiors[0].coords[:-1]))
    save_polygons("racetrack", "A circuit 3 m wide; 34 x 20 m, polygons.", (-17, 17, -10, 10), obstacles)


def square() -> None:
    """A town square, with robot_sf's zones and routes."""

    def zone(x0: float, y0: float, x1: float, y1: float) -> list:
        return [[x0, y1], [x0, y0], [x1, y0]]

    def route(spawn: int, goal: int, *waypoints: tuple[float, float]) -> dict:
        return {"spawn_id": spawn, "goal_id": goal, "waypoints": waypoints}

    blocks = [(0, 0, 14, 9), (0, 21, 11, 30), (22, 0, 44, 5), (37, 5, 44, 12), (19, 25, 44, 30), (38, 19, 44, 25)]
    discs = [(24, 15, 2.0), (15, 20, 0.5), (31, 22, 0.5), (31, 8, 0.5), (7, 11, 0.5)]
    obstacles = [corners_of(shapely.box(*block)) for block in blocks]
    obstacles += [corners_of(shapely.Point(x, y).buffer(radius, quad_segs=3)) for x, y, radius in discs]
    save_polygons(
        "square", "A town square with zones and routes for a crowd; 44 x 30 m, polygons.", (0, 44, 0, 30), obstacles
    )
    west, east, south, north = (
        zone(0.5, 13, 3, 19),
        zone(41, 13, 43.5, 18),
        zone(15, 0.5, 21, 3),
        zone(12, 27, 18, 29.5),
    )
    across, up = [(4, 16), (16, 17), (24, 19.5), (34, 16), (41, 15.5)], [(18, 4), (18, 12), (17.5, 21), (15, 27)]
    places: dict[str, list] = {
        **{f"{who}_{end}_zones": [west, east, south, north] for who in ("robot", "ped") for end in ("spawn", "goal")},
        "ped_crowded_zones": [zone(27, 7, 36, 13)],
        "robot_routes": [route(0, 1, (5, 15), (17, 13), (24, 10.5), (33, 14.5), (40, 15)), route(2, 3, *up)],
        "ped_routes": [route(0, 1, *across), route(1, 0, *across[::-1]), route(2, 3, *up), route(3, 2, *up[::-1])],
    }
    path = MAPS / "square.json"
    extra = "".join(
        f',\n  "{key}": [\n    ' + ",\n    ".join(map(json.dumps, items)) + "\n  ]" for key, items in places.items()
    )
    path.write_text(path.read_text().removesuffix("\n}\n") + extra + "\n}\n")


def line_course() -> None:
    """The floor of the line_follower scenario: 3 x 2 m, with a line 3 cm wide."""
    per_metre = 300
    line = np.array(
        [(0.3, 0.3), (1.5, 0.3), (2.8, 0.3), (2.8, 1.8), (1.9, 1.8), (1.9, 0.8), (1.1, 0.8), (1.1, 1.8), (0.2, 1.8)]
    )
    for _ in range(5):
        following = np.roll(line, -1, axis=0)
        line = np.stack([0.75 * line + 0.25 * following, 0.25 * line + 0.75 * following], axis=1).reshape(-1, 2)
    y, x = (np.indices((2 * per_metre, 3 * per_metre)) + 0.5) / per_metre
    distance = shapely.distance(shapely.LinearRing(line), shapely.points(x, y))
    # A real sensor sees a spot about a centimetre wide, so its reading changes gradually at the edge.
    shade = np.clip((distance - 0.015) / 0.012 + 0.5, 0, 1)
    image = np.rint(255 * shade[::-1]).astype(np.uint8)
    cv2.imwrite(str(MAPS.parent / "config/scenarios/line_follower.png"), image, [cv2.IMWRITE_PNG_COMPRESSION, 9])


if __name__ == "__main__":
    for draw in (office, warehouse, flat, arena, maze, racetrack, square, line_course):
        draw()
