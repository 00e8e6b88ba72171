// What clicks and drags do: select, move, draw and delete. Points are metres in the map frame.

import { boxCorners, distance, distanceToEdge, edgesAround, least, minus, nearestOnEdge } from "./geometry.js";
import { parallelogram, plus, same, snapped, tidy } from "./geometry.js";
import { KINDS, formOf } from "./kinds.js";
import * as mapText from "./map_text.js";

// A drag of a shape that cannot be moved just now, which must not move the map in its place.
const STILL = { move() {}, end() {}, cancel() {} };

export class Tools {
  kind = null; // what is being drawn; null selects
  selection = null; // {id, point, isOverlapped, text}, where point is an index or null
  sketch = []; // the points of an unfinished shape
  undone = []; // those that Undo took back
  waiting = []; // each {kind, points}: finished shapes, until the preview has caught up with the text
  cursor = null;
  step = 0.1;
  #undoneAt = null; // the text at that time
  #added = null; // {kind, points, text}: the last shape that went into the text
  #boxFrom = null;
  #clicked = null; // where the last click selected
  #wasSelected = null; // the id that was selected before the last press
  #firstClicked = null; // the id that the first half of a double click was meant for

  constructor(session) {
    this.session = session;
  }

  // Ids are places in lists, so in another text the same id may be another shape.
  get selected() {
    return this.selection?.text === this.session.preview?.text ? this.#shape(this.selection?.id) : undefined;
  }

  get isUnfinished() {
    return this.sketch.length + this.waiting.length > 0;
  }

  get form() {
    return KINDS[this.kind]?.form;
  }

  // The dashed lines that show what is not in the preview yet.
  get outlines() {
    const whole = ({ kind, points }) => (KINDS[kind].form === "zone" ? parallelogram(points) : points);
    const closed = (shape) => [...whole(shape), ...(formOf(shape) === "route" ? [] : [shape.points[0]])];
    const isAhead = this.#added?.text === this.session.text && !this.session.takesMouse;
    return [isAhead && closed(this.#added), ...this.waiting.map(closed), this.#outline].filter(Boolean);
  }

  get #outline() {
    if (!this.cursor) return null;
    const cursor = this.#snap(this.cursor);
    if (this.#boxFrom) return [...parallelogram(boxCorners(this.#boxFrom, cursor)), this.#boxFrom];
    if (this.form === "zone" && this.sketch.length === 2) return [...parallelogram([...this.sketch, cursor]), this.sketch[0]];
    return this.sketch.length ? [...this.sketch, cursor] : null;
  }

  choose(kind) {
    Object.assign(this, { kind, sketch: [], undone: [], selection: null });
    this.#boxFrom = null;
  }

  // What has been drawn so far is kept, if it makes a shape.
  change(kind) {
    this.finish();
    this.choose(kind);
  }

  // `hits` are the shapes and points under the mouse, from the top down, and `reach` is how far a click may miss.
  // Returns what a drag from here does, or null to pan.
  press(point, hits, reach) {
    if (this.kind) return this.form !== "route" && !this.sketch.length ? this.#box(point) : null;
    const own = hits.find((hit) => hit.id === this.selected?.id);
    const isSamePlace = Boolean(this.#clicked) && distance(point, this.#clicked) <= reach;
    // The selected shape keeps the mouse under its like, and where a click has just picked it from under another.
    const hit = own && (isSamePlace || formOf(this.selected) === formOf(this.#shape(hits[0].id))) ? own : hits[0];
    this.#wasSelected = isSamePlace && hit === own ? own?.id : null;
    if (!hit) return null;
    this.selection = { ...hit, isOverlapped: hits.length > 1, text: this.session.preview.text };
    if (this.session.takesMouse && this.selected) return this.#drag(point, this.selected, hit.point);
    return this.session.isJson && !this.session.error ? STILL : null;
  }

  // `again` is the second half of a double click.
  click(point, hits, again, reach) {
    if (!this.kind) {
      if (!(again && this.#addPoint(point, hits, reach))) this.#select(point, hits);
    } else if (again || (this.form === "obstacle" && this.sketch.length && distance(point, this.sketch[0]) <= reach)) {
      this.finish();
    } else {
      if (!this.sketch.length || !same(this.sketch.at(-1), this.#snap(point))) this.sketch.push(this.#snap(point));
      this.undone = [];
      if (this.form === "zone") this.finish();
    }
  }

  finish() {
    if (this.sketch.length >= (this.form === "zone" ? 3 : 2)) this.#add(this.form === "zone" ? this.sketch.slice(0, 3) : this.sketch);
  }

  remove() {
    const { session, selected: shape } = this;
    if (!this.undoPoint() && shape && session.takesMouse) {
      const point = this.selection.point;
      const onlyPoint = point !== null && point < shape.points.length && mapText.canLosePoint(shape, point);
      if (onlyPoint) this.#edit(mapText.withoutPoint(session.text, shape, point), shape.id);
      else this.#edit(mapText.withoutShape(session.text, shape, session.preview.shapes), null);
    }
  }

  addWaiting() {
    if (!(this.waiting.length && this.session.takesMouse)) return;
    const { kind, points } = this.waiting.shift();
    const [text, keys] = mapText.withShape(this.session.text, kind, points, this.session.preview.shapes);
    this.#added = { kind, points, text };
    this.#edit(text, this.kind ? null : mapText.idOf(keys));
  }

  // Both return whether a shape is being drawn, in which case the text's history is left alone.
  undoPoint() {
    if (!this.sketch.length) return Boolean(this.waiting.pop());
    this.undone.push(this.sketch.pop());
    this.#undoneAt = this.session.text;
    return true;
  }

  redoPoint() {
    // Undo may have gone on past the first point into the text, which then comes back first.
    const isTextFirst = !this.sketch.length && this.session.text !== this.#undoneAt && this.session.history.future.length;
    if (this.undone.length && !isTextFirst) this.sketch.push(this.undone.pop());
    return this.sketch.length > 0;
  }

  #shape(id) {
    return this.session.preview?.shapes.find((shape) => shape.id === id);
  }

  #snap(point) {
    return snapped(point, this.step);
  }

  #add(points) {
    this.waiting.push({ kind: this.kind, points });
    this.choose(null);
    this.addWaiting();
  }

  // Also selects a shape of the new text, or none.
  #edit(text, id, point = null) {
    this.selection = id && { id, point, text };
    this.session.edit(text);
  }

  // Another click in the same place goes on to the next shape there.
  #select(point, hits) {
    this.#firstClicked = this.selected?.id;
    this.#clicked = point;
    if (!hits.length) this.selection = null;
    else if (this.#wasSelected && hits.length > 1) {
      // The selected shape's handles lie on top, so the order of the hits depends on the selection.
      const order = this.session.preview.shapes.flatMap((shape) => hits.filter((hit) => hit.id === shape.id));
      const next = order.at(order.findIndex((hit) => hit.id === this.#wasSelected) - 1);
      this.selection = { ...next, isOverlapped: true, text: this.session.preview.text };
    }
  }

  // Puts a point on the edge that is under the mouse, and returns whether there was one.
  #addPoint(point, hits, reach) {
    if (!this.session.takesMouse) return false;
    const meant = [this.#firstClicked, ...hits.map((hit) => hit.id)].map((id) => this.#shape(id));
    for (const shape of [...meant, ...this.session.preview.shapes].filter((each) => each && formOf(each) !== "zone")) {
      const edges = edgesAround(shape.points).slice(0, formOf(shape) === "route" ? -1 : undefined);
      const edge = least(edges, (each) => distanceToEdge(point, ...each));
      if (!edge || distanceToEdge(point, ...edge) > reach) continue;
      // The outline keeps its form, so the grid counts only where it lies on the edge.
      const onEdge = nearestOnEdge(point, ...edge);
      const onGrid = nearestOnEdge(this.#snap(onEdge), ...edge);
      const added = tidy(distance(onGrid, this.#snap(onEdge)) < 1e-6 ? onGrid : snapped(onEdge, 0.001));
      if (edge.some((end) => same(end, added) || distance(end, point) <= reach)) return false;
      const index = edges.indexOf(edge);
      this.#edit(mapText.withPointAfter(this.session.text, shape, index, added), shape.id, index + 1);
      return true;
    }
    return false;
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
    const { session, selection } = this;
    const [before, { shapes }, gesture] = [session.text, session.preview, {}];
    const moving = new Set(index === null ? shape.points.keys() : mapText.twinsOf(shape, index));
    let written = before;
    const put = (points) => {
      // A key pressed in mid-drag may have changed the text, and that change wins.
      if (session.text !== written) return;
      written = points === shape.points ? before : mapText.withPoints(before, shape, points, shapes);
      selection.text = written;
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
