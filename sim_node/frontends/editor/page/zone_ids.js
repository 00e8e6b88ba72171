// Keeps routes tied to the right zones. An id is a place in a list of zones, so deleting and drawing zones moves ids.

import { area, distanceToConvex, least, parallelogram, same } from "./geometry.js";
import { find } from "./json_text.js";
import { formOf, zoneKind } from "./kinds.js";

const ENDS = ["spawn", "goal"];
const ofKind = (shapes, kind) => shapes.filter((shape) => shape.kind === kind);
const ringOf = (zone) => parallelogram(zone.points);
const endOf = (route, end) => route.points.at(end === "spawn" ? 0 : -1);
const [INSIDE, BESIDE, AWAY] = [0, 1, 2];

// A route often starts just outside its zone.
function remoteness(point, zone) {
  if (!zone) return AWAY;
  const gap = distanceToConvex(point, ringOf(zone));
  return gap === 0 ? INSIDE : gap <= Math.sqrt(area(ringOf(zone))) / 2 ? BESIDE : AWAY;
}

// The smallest zone that holds the point, or else the one whose edge is nearest.
function bestZone(point, zones) {
  const bySize = [...zones].sort((a, b) => area(ringOf(a)) - area(ringOf(b)));
  return least(bySize, (zone) => distanceToConvex(point, ringOf(zone)));
}

// The ends of routes that name a zone of this kind, each as {route, end, node, id, point}.
export function endsNaming(root, kind, shapes) {
  return shapes.filter((shape) => formOf(shape) === "route").flatMap((route) =>
    ENDS.filter((end) => zoneKind(route.kind, end) === kind && route[end]).map((end) => {
      const node = find(root, [...route.keys, `${end}_id`]);
      return { route, end, node, id: Number(node.value), point: endOf(route, end) };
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

// `placed` is a new shape, or one of `shapes` with other points. Where an end and a zone meet by that, the end takes the
// zone if it is nearer than its own, or if the end has been put into it.
export function idsAfterPlacing(root, placed, shapes) {
  const after = [...shapes.filter(({ id }) => id !== placed.id), placed];
  const before = (shape) => shapes.find(({ id }) => id === shape.id);
  const kinds = { obstacle: [], zone: [placed.kind], route: ENDS.map((end) => zoneKind(placed.kind, end)) }[formOf(placed)];
  return kinds.flatMap((kind) =>
    changesFor(endsNaming(root, kind, after), ({ route, end, id, point }) => {
      const zones = ofKind(after, kind);
      const own = remoteness(point, zones.find(({ number }) => number === id));
      const from = endOf(before(route), end);
      const isTaken = (zone) => {
        const [was, now] = [remoteness(from, before(zone)), remoteness(point, zone)];
        return same(from, point) ? now < Math.min(was, own) : now < own || (now === INSIDE && was !== INSIDE);
      };
      return bestZone(point, zones.filter(isTaken))?.number ?? id;
    }),
  );
}

// Of the routes that lack a zone, a new one goes to those that end in it, or else to those that end nearest to it.
export function idsAfterDrawing(root, kind, points, shapes) {
  const number = ofKind(shapes, kind).length;
  const waiting = endsNaming(root, kind, shapes).filter(({ id }) => id >= number);
  const gap = ({ point }) => distanceToConvex(point, parallelogram(points));
  const served = new Set(waiting.filter((end) => end === least(waiting, gap) || gap(end) === 0).map(({ id }) => id));
  const spare = unusedId(number + 1, waiting.map(({ id }) => id).filter((id) => !served.has(id)));
  const others = idsAfterPlacing(root, { kind, number, points }, shapes).filter(([node]) => Number(node.value) < number);
  return [...changesFor(waiting, ({ id }) => (served.has(id) ? number : id === number ? spare : id)), ...others];
}

export function idsOfNewRoute(root, routeKind, waypoints, shapes) {
  const [spawn, goal] = [waypoints[0], waypoints.at(-1)].map((point, end) => {
    const kind = zoneKind(routeKind, ENDS[end]);
    const nearest = bestZone(point, ofKind(shapes, kind));
    return nearest?.number ?? unusedId(0, endsNaming(root, kind, shapes).map(({ id }) => id));
  });
  return { spawn_id: spawn, goal_id: goal };
}
