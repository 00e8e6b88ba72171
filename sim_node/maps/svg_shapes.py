"""The geometry of an SVG drawing: its page, its transforms, and its shapes as straight lines."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import shapely
import svgelements

from sim_node.core import limits
from sim_node.core.errors import InputError
from sim_node.core.numbers import decimal_comma
from sim_node.io.xml_text import Tag
from sim_node.maps.complexity import TOO_MANY_VERTICES
from sim_node.maps.polygon_map import mended

SHAPES = ("rect", "circle", "ellipse", "line", "polyline", "polygon", "path")
GROUPS = ("svg", "g", "a", "switch")
# A curve is sampled this finely, then thinned until it strays this many metres.
CURVE_SAMPLES, CURVE_TOLERANCE = 129, 0.01

_MAX_LABEL = 1000
_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_ARGUMENTS = {"matrix": (6,), "translate": (1, 2), "scale": (1, 2), "rotate": (1, 3), "skewX": (1,), "skewY": (1,)}


class SvgError(InputError):
    """A fault in one element, found by code that does not know the file."""

    def __init__(self, element: Tag, problem: str) -> None:
        super().__init__(f"{element.line}: <{element.tag}>: {problem}")


@dataclass(frozen=True)
class Shape:
    element: Tag
    label: str
    matrix: svgelements.Matrix  # from its own units to the map frame

    @cached_property
    def lines(self) -> list[np.ndarray]:
        """Each subpath as (k, 2) m in the map frame. A closed one ends where it began."""
        # svgelements lets any of these out when path data is broken.
        try:
            with np.errstate(all="ignore"):
                lines = list(self._flattened())
        except SvgError:
            raise
        except (ValueError, TypeError, IndexError, AttributeError, ArithmeticError):
            lines = []
        if not lines:
            raise SvgError(self.element, "its points are missing or cannot be read. Correct them, or draw it again.")
        return lines

    @property
    def written_points(self) -> int:
        """About how many points its text has, which is known long before they are read."""
        text = self.element.attrib.get("d" if self.element.tag == "path" else "points", "")
        numbers = sum(1 for _ in itertools.islice(re.finditer(_NUMBER, text), 2 * limits.VERTICES + 2))
        return max(numbers // 2, text.count("z") + text.count("Z"))

    def centre(self) -> np.ndarray:
        """(2,) m, map frame."""
        if self.element.tag in ("circle", "ellipse"):
            return self._placed([(length(self.element, "cx"), length(self.element, "cy"))])[0]
        points = np.concatenate(self.lines)
        return (points.min(axis=0) + points.max(axis=0)) / 2

    def filled(self) -> shapely.Geometry:
        """What the shape covers, with the holes that its fill rule leaves. Subpaths without area stay lines."""
        lines = self.lines
        if len(lines) == 1:
            return mended(lines[0])
        rings = [np.vstack([line, line[:1]]) for line in lines]
        attributes = self.element.attrib
        even_odd = "evenodd" in attributes.get("fill-rule", "") + attributes.get("style", "")
        outlines = [shapely.LineString(ring) for ring in rings]
        faces = shapely.polygonize([shapely.union_all(outlines)]).geoms
        near = shapely.STRtree(outlines).query
        points = [face.representative_point() for face in faces]
        turns = [sum(_winding(rings[index], point) for index in near(point)) for point in points]
        solid = [face for face, turn in zip(faces, turns) if (turn % 2 if even_odd else turn)]
        return shapely.GeometryCollection([*solid, *(flat for flat in map(mended, lines) if flat.area == 0)])

    def _placed(self, points: object) -> np.ndarray:
        m, (x, y) = self.matrix, np.array(points, float).T
        placed = np.column_stack([m.a * x + m.c * y + m.e, m.b * x + m.d * y + m.f])
        if not (np.abs(placed) <= limits.METRES).all():
            raise SvgError(self.element, f"lies more than {limits.METRES:g} m away. Check its numbers and transforms.")
        return placed

    def _flattened(self) -> Iterator[np.ndarray]:
        pieces: list[np.ndarray] = []
        from_curves = 0
        for segment in [*_path_of(self.element), None]:
            if segment is None or isinstance(segment, svgelements.Move):
                if len(pieces) > 1:
                    yield np.concatenate(pieces)
                pieces = []
            if isinstance(segment, svgelements.Curve):
                curve = shapely.LineString(self._placed(segment.npoint(np.linspace(0, 1, CURVE_SAMPLES))))
                pieces.append(shapely.get_coordinates(curve.simplify(CURVE_TOLERANCE))[1:])
                if (from_curves := from_curves + len(pieces[-1])) > limits.VERTICES:
                    raise SvgError(self.element, TOO_MANY_VERTICES)
            elif segment is not None:
                pieces.append(self._placed([(segment.end.x, segment.end.y)]))


def _winding(ring: np.ndarray, point: shapely.Point) -> int:
    angles = np.unwrap(np.arctan2(ring[:, 1] - point.y, ring[:, 0] - point.x))
    return round((angles[-1] - angles[0]) / (2 * np.pi))


def _numbers(text: str) -> list[float] | None:
    """None if the text holds anything but numbers."""
    return None if re.sub(_NUMBER, "", text).strip(", \t\n") else [float(n) for n in re.findall(_NUMBER, text)]


def length(element: Tag, key: str) -> float:
    """An attribute in user units, 0 if absent. A unit after the number means nothing, as upstream."""
    text = element.attrib.get(key, "0")
    number = re.fullmatch(rf"\s*({_NUMBER})\s*(?:px|mm|cm|m|in|pt|pc)?\s*", text)
    if not number and (problem := decimal_comma(text[:40].rstrip("ptxmcin"))):
        raise SvgError(element, f"{key}: {problem}")
    if not number or abs(float(number[1])) > limits.METRES:
        raise SvgError(element, f"{key} is '{text[:40]}'. Write a number of metres, as in 2.5.")
    return float(number[1])


def view_box(element: Tag) -> list[float] | None:
    """x, y, width and height, in user units."""
    if "viewBox" not in element.attrib:
        return None
    box = _numbers(element.attrib["viewBox"]) or []
    if len(box) != 4 or min(box[2:]) < 1e-3 or max(map(abs, box)) > limits.METRES:
        raise SvgError(element, 'viewBox should be x, y, width and height. Write it as in "0 0 40 30.5".')
    return box


def _path_of(element: Tag) -> svgelements.Path:
    tag, attributes = element.tag, element.attrib

    def sizes(*keys: str) -> list[float]:
        return [length(element, key) for key in keys]

    if tag == "path":
        data = attributes.get("d", "").strip()
        # svgelements would stop at a stray character and keep what came before it.
        is_clean = data[:1] in ("M", "m") and not re.sub(rf"{_NUMBER}|[MmLlHhVvCcSsQqTtAaZz,\s]", "", data)
        return svgelements.Path(data if is_clean else "")
    if tag == "rect":
        # Rounded corners are Inkscape's decoration: upstream's rectangles are sharp.
        x, y, width, height = sizes("x", "y", "width", "height")
        if min(width, height) < 0 or max(width, height) == 0:
            raise SvgError(element, "has no size. Give it a positive width and height.")
        return svgelements.Path(svgelements.Polygon(x, y, x + width, y, x + width, y + height, x, y + height))
    if tag in ("circle", "ellipse"):
        radii = ("r", "r") if tag == "circle" else ("rx", "ry")
        return svgelements.Path(svgelements.Ellipse(*sizes("cx", "cy", *radii)))
    points = sizes("x1", "y1", "x2", "y2") if tag == "line" else _numbers(attributes.get("points", "")) or []
    kind = svgelements.Polygon if tag == "polygon" else svgelements.Polyline
    return svgelements.Path(kind(*points) if points and len(points) % 2 == 0 else "")


def _own_matrix(element: Tag) -> svgelements.Matrix:
    text, matrix = element.attrib.get("transform", "").strip(), svgelements.Matrix()
    # svgelements passes over what it cannot read, which would leave a wall in the wrong place.
    for step in [] if text == "none" else re.findall(r"[^\s,][^)]*\)?", text):
        call = re.fullmatch(r"(\w+)\s*\((.*)\)", step, re.DOTALL)
        numbers = (_numbers(call[2]) if call else None) or []
        if not call or len(numbers) not in _ARGUMENTS.get(call[1], ()) or max(map(abs, numbers)) > limits.METRES:
            raise SvgError(element, f"the transform '{step[:60]}' cannot be read. Write it as in translate(2, 3).")
        matrix = svgelements.Matrix(f"{call[1]}({','.join(map(repr, numbers))})") * matrix
    return matrix


def _viewport(element: Tag) -> svgelements.Matrix:
    """From the units inside a clone or an inner <svg> to those around it."""
    x, y, box = length(element, "x"), length(element, "y"), view_box(element)
    if box is None or not {"width", "height"} <= set(element.attrib):
        return svgelements.Matrix.translate(x, y)
    size, aspect = (length(element, "width"), length(element, "height")), element.attrib.get("preserveAspectRatio")
    return svgelements.Matrix(svgelements.Viewbox.viewbox_transform(x, y, *size, *box, aspect))


def _prefixed(element: Tag, name: str) -> str:
    """An attribute such as inkscape:label, under whichever prefix the drawing gives its namespace."""
    return next((value for key, value in element.items() if key.endswith(f":{name}")), "")


def shapes_in(root: Tag, to_map: svgelements.Matrix) -> Iterator[Shape]:
    """The drawn shapes in file order, clones included. Definitions, such as arrowheads, are not drawn."""
    by_id = {element.attrib.get("id"): element for element in root.all(".//*")}
    cloned = itertools.count()
    own_matrix = cache(_own_matrix)  # or each clone would read a long transform again

    def visit(element: Tag, outer: svgelements.Matrix, clones: tuple[Tag, ...], depth: int) -> Iterator[Shape]:
        if clones and (next(cloned) > limits.CLONES or depth > 2 * limits.NESTING):
            raise SvgError(clones[0], f"clones itself, or more than {limits.CLONES:,} elements. Unlink it.")
        if element.tag in SHAPES:
            label = next(filter(None, (_prefixed(each, "label") for each in (*clones, element))), None)
            label = (label or element.attrib.get("id", ""))[:_MAX_LABEL]
            yield Shape(element, label.strip(), own_matrix(element) * outer)
        elif element.tag == "use":
            link = element.attrib.get("href") or _prefixed(element, "href")
            if link.startswith("#") and link[1:] in by_id:
                inner = _viewport(element) * own_matrix(element) * outer
                yield from visit(by_id[link[1:]], inner, (*clones, element), depth + 1)
        elif element.tag in GROUPS or (clones and element.tag == "symbol"):
            inner = own_matrix(element) * outer
            if element.tag == "svg" and element is not root:
                inner = _viewport(element) * inner
            for child in element.all("*"):
                yield from visit(child, inner, clones, depth + 1)

    return visit(root, to_map, (), 0)
