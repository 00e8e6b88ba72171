// Keeps routes tied to the right zones. An id is a place in a list of zones, so deleting and drawing zones moves ids.

import { area, distanceToConvex, least } from "./geometry.js";
import { find } from "./json_text.js";
import { formOf, zoneKind } from "./kinds.js";

const ENDS = ["spawn", "goal"];
const ofKind = (shapes, kind) => shapes.filter((shape) => shape.kind === kind);

// The ends of routes that name a zone of this kind, each as {route, node, id, point}.
export function endsNaming(root, kind, shapes) {
  return shapes.filter((shape) => formOf(shape) === "route").flatMap((route) =>
    ENDS.filter((end) => zoneKind(route.kind, end) === kind && route[end]).map((end) => {
      const node = find(root, [...route.keys, `${end}_id`]);
      return { route, node, id: Number(node.value), point: route.points.at(end === "spawn" ? 0 : -1) };
    }),
  );
}

function unusedId(first, ids) {
  let id = first;
  while (ids.includes(id)) id += 1;
  return id;
}

const changesFor = (ends, idOf) => ends.filter((end) => idOf(end) !== end.id).map((end) => [end.node, idOf(end)]);

// Later zones move down by one. The routes of this zone get an id that nothing else has: they are warned
// about, where they would otherwise quietly take a neighbour's zone, or share the next one that is drawn.
export function idsAfterDeleting(root, zone, shapes) {
  const ends = endsNaming(root, zone.kind, shapes);
  const closedUp = ({ id }) => (id > zone.number ? id - 1 : id);
  const taken = ends.filter(({ id }) => id !== zone.number).map(closedUp);
  const spare = unusedId(ofKind(shapes, zone.kind).length - 1, taken);
  return changesFor(ends, (end) => (end.id === zone.number ? spare : closedUp(end)));
}

// Of the routes that lack a zone, a new one goes to those that end in it, or else to those that end nearest to it.
export function idsAfterDrawing(root, kind, ring, shapes) {
  const number = ofKind(shapes, kind).length;
  const waiting = endsNaming(root, kind, shapes).filter(({ id }) => id >= number);
  const gap = ({ point }) => distanceToConvex(point, ring);
  const served = new Set(waiting.filter((end) => end === least(waiting, gap) || gap(end) === 0).map(({ id }) => id));
  const spare = unusedId(number + 1, waiting.map(({ id }) => id).filter((id) => !served.has(id)));
  return changesFor(waiting, ({ id }) => (served.has(id) ? number : id === number ? spare : id));
}

// At each end: the smallest zone that holds it, or else the zone whose edge is nearest.
export function idsOfNewRoute(root, routeKind, waypoints, shapes) {
  const [spawn, goal] = [waypoints[0], waypoints.at(-1)].map((point, end) => {
    const kind = zoneKind(routeKind, ENDS[end]);
    const zones = ofKind(shapes, kind).sort((a, b) => area(a.rings[0]) - area(b.rings[0]));
    const nearest = least(zones, (zone) => distanceToConvex(point, zone.rings[0]));
    return nearest?.number ?? unusedId(0, endsNaming(root, kind, shapes).map(({ id }) => id));
  });
  return { spawn_id: spawn, goal_id: goal };
}
