// Edits to a JSON map, each from text to text, in whichever of robot_sf's schemas the file uses.

import { same, tidy } from "./geometry.js";
import { find, format, insert, parse, remove, replace } from "./json_text.js";
import { KINDS, formOf } from "./kinds.js";
import { endsNaming, idsAfterDeleting, idsAfterDrawing, idsAfterPlacing, idsOfNewRoute } from "./zone_ids.js";

const INNER_KEYS = { obstacle: ["vertices", "Vertex"], zone: ["zone_rect"], route: ["waypoints"] };
const FEWEST_POINTS = { obstacle: 2, zone: 3, route: 1 };

function pointKeys(root, shape) {
  const item = find(root, shape.keys);
  const inner = shape.keys[0] === "Obstacles" ? ["Vertex"] : INNER_KEYS[formOf(shape)];
  return item.isObject ? [...shape.keys, inner.find((key) => find(item, [key]))] : shape.keys;
}

// A route with no waypoints has the points that the reader draws for it.
export function pointsOf(root, shape) {
  const { children } = find(root, pointKeys(root, shape));
  return children.length ? children.map((point) => point.children.map((each) => Number(each.value))) : shape.lines[0].map(tidy);
}

// The first edit of such a route writes them down.
function withPointsWritten(text, shape) {
  const root = parse(text);
  const list = find(root, pointKeys(root, shape));
  return list.children.length ? text : replace(text, [[list, shape.points]]);
}

// Traced outlines repeat their corners, and the copies have to stay together.
export function twinsOf(shape, index) {
  if (formOf(shape) !== "obstacle") return [index];
  return shape.points.flatMap((point, other) => (same(point, shape.points[index]) ? [other] : []));
}

// The oldest schema also lists edges, as [x0, x1, y0, y1], and counts its obstacles.
const edgesOf = (points) => points.slice(1).map((b, index) => [points[index][0], b[0], points[index][1], b[1]]);

function withDerivedKeys(text, keys, shape) {
  if (keys[0] !== "Obstacles") return text;
  const root = parse(text);
  const [count, edges] = [find(root, ["NumberObstacles"]), shape && find(root, [...keys, "Edges"])];
  const changes = edges ? [[edges, edgesOf(pointsOf(root, shape))]] : [];
  const total = find(root, ["Obstacles"]).children.length;
  if (count && !shape) changes.push([count, text[count.start] === '"' ? String(total) : total]);
  return replace(text, changes);
}

export function withPoints(before, shape, points, shapes) {
  const text = withPointsWritten(before, shape);
  const root = parse(text);
  const changes = find(root, pointKeys(root, shape)).children.flatMap((point, index) =>
    point.children.map((node, axis) => [node, points[index][axis]]).filter(([node, value]) => Number(node.value) !== value),
  );
  const ids = idsAfterPlacing(root, { ...shape, points }, shapes);
  return changes.length ? withDerivedKeys(replace(text, [...changes, ...ids]), shape.keys, shape) : text;
}

export function withPointAfter(before, shape, index, point) {
  const text = withPointsWritten(before, shape);
  const root = parse(text);
  return withDerivedKeys(insert(text, find(root, pointKeys(root, shape)), point, { index }), shape.keys, shape);
}

export function canLosePoint(shape, index) {
  return shape.points.length - twinsOf(shape, index).length >= FEWEST_POINTS[formOf(shape)];
}

export function withoutPoint(before, shape, index) {
  const text = withPointsWritten(before, shape);
  const keys = pointKeys(parse(text), shape);
  const shorter = twinsOf(shape, index).reduceRight((rest, twin) => remove(rest, [...keys, twin]), text);
  return withDerivedKeys(shorter, shape.keys, shape);
}

export function withoutShape(text, shape, shapes) {
  if (formOf(shape) !== "zone") return withDerivedKeys(remove(text, shape.keys), shape.keys);
  // A route with no waypoints cannot do without its zone.
  const own = endsNaming(parse(text), shape.kind, shapes).filter(({ id }) => id === shape.number);
  const written = own.reduce((rest, { route }) => withPointsWritten(rest, route), text);
  return remove(replace(written, idsAfterDeleting(parse(written), shape, shapes)), shape.keys);
}

function newItem(root, list, kind, points, shapes) {
  const [isLibrary, number] = [find(root, ["bounds", "x_margin"]), list.children.length];
  const name = `${kind}_${number + 1}`;
  if (list.key === "Obstacles") {
    const closed = [...points, points[0]];
    const ids = list.children.map((item) => Number(find(item, ["ID"])?.value) || 0);
    const edges = find(list.children[0], ["Edges"]) ? { Edges: edgesOf(closed) } : {};
    return { Vertex: closed, ...edges, ID: Math.max(-1, ...ids) + 1 };
  }
  if (list.key === "crowded_zones") return { name, zone_rect: points };
  if (isLibrary && kind === "obstacle") return { name, vertices: points };
  if (isLibrary && kind === "ped_route") return { name, waypoints: points, reversible: false };
  return KINDS[kind].form === "route" ? { ...idsOfNewRoute(root, kind, points, shapes), waypoints: points } : points;
}

// Returns the text, and the keys of the new shape.
export function withShape(text, kind, points, shapes) {
  const root = parse(text);
  // Zones are numbered across both spellings, so the last list is the one where no id moves.
  const list = KINDS[kind].lists.map((key) => find(root, [key])).findLast(Boolean);
  if (!list) {
    const key = kind === "ped_crowded" && find(root, ["bounds", "x_margin"]) ? "crowded_zones" : KINDS[kind].lists[0];
    return withShape(insert(text, root, [], { key }), kind, points, shapes);
  }
  let number = list.children.length;
  while (list.isObject && find(list, [`Obstacle_${number}`])) number += 1;
  const keys = [list.key, list.isObject ? `Obstacle_${number}` : number];
  const longer = insert(text, list, newItem(root, list, kind, points, shapes), { key: keys[1] });
  const ids = KINDS[kind].form === "zone" ? idsAfterDrawing(parse(longer), kind, points, shapes) : [];
  return [withDerivedKeys(replace(longer, ids), keys), keys];
}

export const idOf = (keys) => format(keys);
