// Between metres in the map frame and pixels in the preview.

import { minus, plus } from "./geometry.js";

const [MIN_SCALE, MAX_SCALE] = [1e-5, 2e4];

export class Camera {
  centre = [0, 0];
  scale = 10; // pixels per metre
  yDown = false;
  // Until the user pans or zooms, the whole map stays in view.
  follows = true;
  size = [1, 1];

  get #yScale() {
    return this.yDown ? this.scale : -this.scale;
  }

  toPixels([x, y]) {
    return [(x - this.centre[0]) * this.scale + this.size[0] / 2, (y - this.centre[1]) * this.#yScale + this.size[1] / 2];
  }

  toMap([x, y]) {
    return plus(this.centre, [(x - this.size[0] / 2) / this.scale, (y - this.size[1] / 2) / this.#yScale]);
  }

  fit([x0, y0, x1, y1]) {
    this.centre = [(x0 + x1) / 2, (y0 + y1) / 2];
    this.scale = Math.max(MIN_SCALE, 0.9 * Math.min(this.size[0] / (x1 - x0), this.size[1] / (y1 - y0)));
  }

  // Pans so that a point of the map lies under a pixel.
  pin(point, pixel) {
    this.centre = plus(this.centre, minus(point, this.toMap(pixel)));
    this.follows = false;
  }

  zoom(factor, pixel) {
    const point = this.toMap(pixel);
    this.scale = Math.min(MAX_SCALE, Math.max(MIN_SCALE, this.scale * factor));
    this.pin(point, pixel);
  }
}
