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

export function distanceToEdge(point, a, b) {
  const [along, off] = [minus(b, a), minus(point, a)];
  const share = (off[0] * along[0] + off[1] * along[1]) / (along[0] ** 2 + along[1] ** 2 || 1);
  return distance(off, along.map((value) => value * Math.min(1, Math.max(0, share))));
}

export function least(items, measure) {
  return items.reduce((best, item) => (measure(item) < measure(best) ? item : best), items[0]);
}
