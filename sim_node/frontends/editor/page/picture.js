// Draws the preview, in pixels, so that lines and labels keep their size at any zoom.

import { middle, parallelogram } from "./geometry.js";
import { KINDS, formOf, titleOf } from "./kinds.js";

function make(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function path(camera, className, lines, closed = false) {
  const pixels = (line) => line.map((point) => camera.toPixels(point).map((value) => value.toFixed(1))).join(" ");
  return make("path", { class: className, d: lines.map((line) => `M${pixels(line)}${closed ? "Z" : ""}`).join("") });
}

function disc(camera, point, r, attributes) {
  const [cx, cy] = camera.toPixels(point);
  return make("circle", { cx, cy, r, ...attributes });
}

// The reader's geometry, or the points themselves while a drag is ahead of the reader.
function outlines(shape) {
  if (!shape.moved) return shape;
  if (formOf(shape) === "zone") return { rings: [parallelogram(shape.points)], lines: [] };
  const isLine = formOf(shape) === "route" || !shape.rings.length;
  return isLine ? { rings: [], lines: [shape.points] } : { rings: [shape.points], lines: [] };
}

function floor(camera, [x0, y0, x1, y1]) {
  const step = 10 ** Math.ceil(Math.log10(16 / camera.scale));
  const [a, b] = [camera.toMap([0, 0]), camera.toMap(camera.size)];
  const ticks = (axis, low, high) => {
    const first = Math.ceil(Math.max(low, Math.min(a[axis], b[axis])) / step);
    const last = Math.floor(Math.min(high, Math.max(a[axis], b[axis])) / step);
    return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  };
  const lines = [...ticks(0, x0, x1).map((x) => [[x, y0], [x, y1]]), ...ticks(1, y0, y1).map((y) => [[x0, y], [x1, y]])];
  const [width, bottom] = [step * camera.scale, camera.size[1] - 8];
  return {
    below: [path(camera, "floor", [[[x0, y0], [x1, y0], [x1, y1], [x0, y1]]], true), path(camera, "grid", lines)],
    above: [
      make("path", { class: "scale", d: `M10,${bottom - 5} v5 h${width} v-5` }),
      make("text", { x: width + 16, y: bottom }, `${Number(step.toPrecision(1))} m`),
    ],
  };
}

function routeParts(camera, shape, [waypoints], centres) {
  const ends = [[centres.get(shape.spawn), waypoints[0]], [centres.get(shape.goal), waypoints.at(-1)]];
  // Upstream's discs have a radius of 1 m, which would hide a small map.
  const radius = Math.min(6, Math.max(2.5, camera.scale));
  const discs = waypoints.map((point, index) => disc(camera, point, radius, { "data-point": index }));
  return [path(camera, "link", ends.filter(([centre]) => centre)), ...discs];
}

function drawShape(camera, shape, centres, isSelected) {
  const { rings, lines } = outlines(shape);
  const group = make(
    "g",
    { class: `shape ${formOf(shape)} ${shape.kind}${isSelected ? " selected" : ""}`, "data-id": shape.id },
    make("title", {}, titleOf(shape)),
    path(camera, "area", rings, true),
    path(camera, "grip", lines),
    path(camera, "line", lines),
  );
  group.style.setProperty("--colour", KINDS[shape.kind].colour);
  if (formOf(shape) === "route") for (const part of routeParts(camera, shape, lines, centres)) group.append(part);
  return group;
}

// Zones often coincide, so ids that share a centre stand side by side. Each is also its zone's grip.
function labels(camera, zones, centres) {
  const places = new Map();
  for (const zone of zones) {
    const place = String(camera.toPixels(centres.get(nameOf(zone))).map(Math.round));
    places.set(place, [...(places.get(place) ?? []), zone]);
  }
  return [...places.values()].flatMap((sharing) => {
    const pitch = 4 + 9 * Math.max(...sharing.map((zone) => String(zone.number).length));
    return sharing.map((zone, index) => {
      const [x, y] = camera.toPixels(centres.get(nameOf(zone)));
      const text = make("text", { x: x + (index - (sharing.length - 1) / 2) * pitch, y }, String(zone.number));
      const label = make("g", { class: `shape label ${zone.kind}`, "data-id": zone.id }, text);
      label.style.setProperty("--colour", KINDS[zone.kind].colour);
      return label;
    });
  });
}

const nameOf = (zone) => `${zone.kind}_${zone.number}`;

function handles(camera, shape, selectedPoint) {
  const handle = (point, index) =>
    disc(camera, point, 5, { class: `handle${index === selectedPoint ? " selected" : ""}`, "data-id": shape.id, "data-point": index });
  return shape.points.map(handle);
}

export function draw(svg, camera, session, { selection, selected, outlines: sketches }) {
  if (!session.preview) return;
  const { bounds, shapes } = session.preview;
  const zones = shapes.filter((shape) => formOf(shape) === "zone");
  const centres = new Map(zones.map((zone) => [nameOf(zone), middle(outlines(zone).rings.flat())]));
  const { below, above } = floor(camera, bounds);
  const layers = [
    below,
    shapes.map((shape) => drawShape(camera, shape, centres, shape === selected)),
    labels(camera, zones, centres),
    selected && session.takesMouse ? handles(camera, selected, selection.point) : [],
    [path(camera, "sketch", sketches)],
    above,
  ];
  const picture = make("g", { class: session.takesMouse ? "editable" : "" });
  for (const element of layers.flat()) picture.append(element);
  svg.replaceChildren(picture);
}
