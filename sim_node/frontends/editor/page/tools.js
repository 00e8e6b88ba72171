// What clicks and drags do: select, move, draw and delete. Points are metres in the map frame.

import { boxCorners, distanceToEdge, least, minus, parallelogram, plus, same, snapped, tidy } from "./geometry.js";
import { KINDS, formOf } from "./kinds.js";
import * as mapText from "./map_text.js";

export class Tools {
  kind = null; // what is being drawn; null selects
  selection = null; // {id, point}, where point is an index or null
  sketch = []; // the points of an unfinished shape
  cursor = null;
  step = 0.1;
  #boxFrom = null;

  constructor(session) {
    this.session = session;
  }

  get selected() {
    return this.session.preview?.shapes.find((shape) => shape.id === this.selection?.id);
  }

  get form() {
    return KINDS[this.kind]?.form;
  }

  // The dashed line that shows what is being drawn.
  get outline() {
    if (!this.cursor) return null;
    const cursor = this.#snap(this.cursor);
    if (this.#boxFrom) return [...parallelogram(boxCorners(this.#boxFrom, cursor)), this.#boxFrom];
    if (this.form === "zone" && this.sketch.length === 2) return [...parallelogram([...this.sketch, cursor]), this.sketch[0]];
    return this.sketch.length ? [...this.sketch, cursor] : null;
  }

  choose(kind) {
    Object.assign(this, { kind, sketch: [], selection: null });
    this.#boxFrom = null;
  }

  // `hit` is the shape and point under the mouse, or null. Returns what a drag from here does, or null to pan.
  press(point, hit) {
    if (this.kind) return this.session.takesMouse && this.form !== "route" && !this.sketch.length ? this.#box(point) : null;
    if (!hit) return null;
    this.selection = hit;
    return this.session.takesMouse && this.selected ? this.#drag(point, this.selected, hit.point) : null;
  }

  // `again` is the second half of a double click.
  click(point, hit, again, onFirstPoint) {
    if (!this.kind && !hit) this.selection = null;
    if (!this.session.takesMouse) return;
    if (!this.kind) {
      if (again && hit && hit.point === null) this.#addPoint(this.#snap(point));
    } else if (again || (onFirstPoint && this.form === "obstacle")) {
      this.finish();
    } else {
      if (!this.sketch.length || !same(this.sketch.at(-1), this.#snap(point))) this.sketch.push(this.#snap(point));
      if (this.form === "zone") this.finish();
    }
  }

  finish() {
    if (this.sketch.length >= (this.form === "zone" ? 3 : 2)) this.#add(this.sketch);
  }

  remove() {
    const { session, selected: shape } = this;
    if (this.sketch.length) this.sketch.pop();
    else if (shape && session.takesMouse) {
      const point = this.selection.point;
      const onlyPoint = point !== null && point < shape.points.length && mapText.canLosePoint(shape, point);
      this.selection = onlyPoint ? { id: shape.id, point: null } : null;
      const { text, preview } = session;
      session.edit(onlyPoint ? mapText.withoutPoint(text, shape, point) : mapText.withoutShape(text, shape, preview.shapes));
    }
  }

  #snap(point) {
    return snapped(point, this.step);
  }

  #add(points) {
    if (!this.session.takesMouse) return;
    const [text, keys] = mapText.withShape(this.session.text, this.kind, points, this.session.preview.shapes);
    this.choose(null);
    this.selection = { id: mapText.idOf(keys), point: null };
    this.session.edit(text);
  }

  #addPoint(point) {
    const shape = this.selected;
    if (!shape || formOf(shape) === "zone") return;
    const { points } = shape;
    const edges = [...points.keys()].slice(0, formOf(shape) === "route" ? -1 : undefined);
    const index = least(edges, (each) => distanceToEdge(point, points[each], points[(each + 1) % points.length]));
    if (index === undefined) return;
    this.selection = { id: shape.id, point: index + 1 };
    this.session.edit(mapText.withPointAfter(this.session.text, shape, index, point));
  }

  #box(start) {
    const from = this.#snap(start);
    return {
      move: () => (this.#boxFrom = from),
      cancel: () => (this.#boxFrom = null),
      end: (point) => {
        const to = this.#snap(point);
        this.#boxFrom = null;
        if (from[0] === to[0] || from[1] === to[1]) return;
        this.#add(this.form === "zone" ? boxCorners(from, to) : parallelogram(boxCorners(from, to)).map(tidy));
      },
    };
  }

  #drag(start, shape, index) {
    const { session } = this;
    const [before, gesture] = [session.text, {}];
    if (!shape.points.length) return null;
    const moving = new Set(index === null ? shape.points.keys() : mapText.twinsOf(shape, index));
    let written = before;
    const put = (points) => {
      // A key pressed in mid-drag may have changed the text, and that change wins.
      if (session.text !== written) return;
      written = mapText.withPoints(before, shape, points);
      session.move(written, shape.id, points, gesture);
    };
    const move = (to) => {
      const shift = minus(to, start);
      // A whole shape moves by whole steps and keeps its form; a single point lands on the grid.
      const place = (point) => (index === null ? tidy(plus(point, this.#snap(shift))) : this.#snap(plus(point, shift)));
      put(shape.points.map((point, each) => (moving.has(each) ? place(point) : point)));
    };
    return { move, end: move, cancel: () => put(shape.points) };
  }
}
