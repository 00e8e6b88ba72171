// Turns the preview's raw mouse events into clicks, drags, pans and zooms.

import { distance } from "./geometry.js";

const SLACK_PIXELS = 4;
// The picture is redrawn between two clicks, so the browser's own dblclick is not reliable.
const DOUBLE_CLICK_MS = 500;

function hitOf({ target }) {
  const [id, point] = [target.closest("[data-id]")?.dataset.id, target.dataset.point];
  return id === undefined ? null : { id, point: point === undefined ? null : Number(point) };
}

// Returns a function that abandons the drag in progress.
export function watchPointer(svg, camera, tools, onChange) {
  let [press, lastClick] = [null, null];

  function on(type, handle) {
    svg.addEventListener(type, (event) => {
      const box = svg.getBoundingClientRect();
      const pixel = [event.clientX - box.left, event.clientY - box.top];
      handle(event, pixel, camera.toMap(pixel));
      onChange();
    }, { passive: false });
  }

  function cancel() {
    if (press?.moved) press.drag?.cancel();
    press = null;
  }

  on("pointerdown", (event, pixel, point) => {
    if (press) return;
    event.preventDefault();
    svg.focus();
    svg.setPointerCapture(event.pointerId);
    const [hit, pans] = [hitOf(event), event.button !== 0 || event.shiftKey];
    press = { pixel, point, hit, pans, moved: false, drag: pans ? null : tools.press(point, hit) };
  });

  on("pointermove", (_, pixel, point) => {
    tools.cursor = point;
    if (!press) return;
    press.moved ||= distance(pixel, press.pixel) > SLACK_PIXELS;
    if (press.moved && press.drag) press.drag.move(point);
    else if (press.moved) camera.pin(press.point, pixel);
  });

  on("pointerup", ({ timeStamp }, pixel, point) => {
    const ended = press;
    press = null;
    if (ended?.moved) ended.drag?.end(point);
    if (!ended || ended.moved || ended.pans) return;
    const isNear = (other) => Boolean(other) && distance(pixel, other) <= 2 * SLACK_PIXELS;
    const again = isNear(lastClick?.pixel) && timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS;
    lastClick = again ? null : { pixel, timeStamp };
    tools.click(point, ended.hit, again, isNear(tools.sketch[0] && camera.toPixels(tools.sketch[0])));
  });

  on("pointercancel", cancel);
  on("contextmenu", (event) => event.preventDefault());
  on("wheel", (event, pixel) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    camera.zoom(Math.exp(-pixels * 0.0015), pixel);
  });
  return cancel;
}
