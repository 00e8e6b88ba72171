// Edits to a JSON map, each from text to text, in whichever of robot_sf's schemas the file uses.

import { distance, least, middle, same } from "./geometry.js";
import { find, format, insert, parse, remove, replace } from "./json_text.js";
import { KINDS, formOf, zoneKind } from "./kinds.js";

const INNER_KEYS = { obstacle: ["vertices", "Vertex"], zone: ["zone_rect"], route: ["waypoints"] };
const FEWEST_POINTS = { obstacle: 2, zone: 3, route: 1 };
const ENDS = ["spawn", "goal"];

function pointKeys(root, shape) {
  const item = find(root, shape.keys);
  const inner = shape.keys[0] === "Obstacles" ? ["Vertex"] : INNER_KEYS[formOf(shape)];
  return item.isObject ? [...shape.keys, inner.find((key) => find(item, [key]))] : shape.keys;
}

export function pointsOf(root, shape) {
  return find(root, pointKeys(root, shape)).children.map((point) => point.children.map((each) => Number(each.value)));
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

export function withPoints(text, shape, points) {
  const root = parse(text);
  const changes = find(root, pointKeys(root, shape)).children.flatMap((point, index) =>
    point.children.map((node, axis) => [node, points[index][axis]]).filter(([node, value]) => Number(node.value) !== value),
  );
  return changes.length ? withDerivedKeys(replace(text, changes), shape.keys, shape) : text;
}

export function withPointAfter(text, shape, index, point) {
  const root = parse(text);
  return withDerivedKeys(insert(text, find(root, pointKeys(root, shape)), point, { index }), shape.keys, shape);
}

export function canLosePoint(shape, index) {
  return shape.points.length - twinsOf(shape, index).length >= FEWEST_POINTS[formOf(shape)];
}

export function withoutPoint(text, shape, index) {
  const keys = pointKeys(parse(text), shape);
  const shorter = twinsOf(shape, index).reduceRight((rest, twin) => remove(rest, [...keys, twin]), text);
  return withDerivedKeys(shorter, shape.keys, shape);
}

export function withoutShape(text, shape, shapes) {
  const renumbered = formOf(shape) === "zone" ? withIdsClosedUp(text, shape, shapes) : text;
  return withDerivedKeys(remove(renumbered, shape.keys), shape.keys);
}

// Later zones move down by one. A route that used this zone gets the next unused id: it is warned
// about, where it would otherwise quietly take a neighbour's zone.
function withIdsClosedUp(text, zone, shapes) {
  const [root, changes] = [parse(text), []];
  const remaining = shapes.filter((shape) => shape.kind === zone.kind).length - 1;
  for (const route of shapes.filter((shape) => formOf(shape) === "route")) {
    for (const end of ENDS.filter((each) => zoneKind(route.kind, each) === zone.kind)) {
      const node = find(root, [...route.keys, `${end}_id`]);
      const id = Number(node?.value);
      if (id >= zone.number) changes.push([node, id === zone.number ? remaining : id - 1]);
    }
  }
  return replace(text, changes);
}

function newRoute(kind, waypoints, shapes) {
  const [spawn, goal] = [waypoints[0], waypoints.at(-1)].map((point, end) => {
    const zones = shapes.filter((shape) => shape.kind === zoneKind(kind, ENDS[end]));
    return least(zones, (zone) => distance(middle(zone.rings[0]), point))?.number ?? 0;
  });
  return { spawn_id: spawn, goal_id: goal, waypoints };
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
  return KINDS[kind].form === "route" ? newRoute(kind, points, shapes) : points;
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
  return [withDerivedKeys(longer, keys), keys];
}

export const idOf = (keys) => format(keys);
