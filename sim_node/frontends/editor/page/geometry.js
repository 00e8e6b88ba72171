// Points are [x, y].

export const plus = (a, b) => [a[0] + b[0], a[1] + b[1]];
export const minus = (a, b) => [a[0] - b[0], a[1] - b[1]];
export const distance = (a, b) => Math.hypot(...minus(a, b));
export const same = (a, b) => a[0] === b[0] && a[1] === b[1];
export const parallelogram = ([a, b, c]) => [a, b, c, minus(plus(a, c), b)];
export const boxCorners = (a, c) => [a, [a[0], c[1]], c];

// Rounded to a micrometre, so that 0.1 + 0.2 is written as 0.3.
export const tidy = (point) => point.map((value) => Number(value.toFixed(6)));
export const snapped = (point, step) => tidy(point.map((value) => Math.round(value / step) * step));

export function middle(points) {
  const along = (axis) => points.map((point) => point[axis]).sort((a, b) => a - b);
  return [0, 1].map(along).map((values) => (values[0] + values.at(-1)) / 2);
}

export function nearestOnEdge(point, a, b) {
  const [along, off] = [minus(b, a), minus(point, a)];
  const share = (off[0] * along[0] + off[1] * along[1]) / (along[0] ** 2 + along[1] ** 2 || 1);
  return plus(a, along.map((value) => value * Math.min(1, Math.max(0, share))));
}

export const distanceToEdge = (point, a, b) => distance(point, nearestOnEdge(point, a, b));
export const edgesAround = (ring) => ring.map((point, index) => [point, ring[(index + 1) % ring.length]]);
const cross = (a, b) => a[0] * b[1] - a[1] * b[0];
export const area = (ring) => Math.abs(edgesAround(ring).reduce((sum, edge) => sum + cross(...edge), 0)) / 2;

// 0 inside it.
export function distanceToConvex(point, ring) {
  const edges = edgesAround(ring);
  const sides = edges.map(([a, b]) => cross(minus(b, a), minus(point, a)));
  const isInside = sides.every((side) => side >= 0) || sides.every((side) => side <= 0);
  return isInside && area(ring) ? 0 : Math.min(...edges.map((edge) => distanceToEdge(point, ...edge)));
}

export function least(items, measure) {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best), items[0]);
}
