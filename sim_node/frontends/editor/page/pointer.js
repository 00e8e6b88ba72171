// Turns the preview's raw mouse events into clicks, drags, pans and zooms.

import { distance } from "./geometry.js";

const SLACK_PIXELS = 4;
// The picture is redrawn between two clicks, so the browser's own dblclick is not reliable.
const DOUBLE_CLICK_MS = 500;

// Each shape under the mouse, from the top down, with its point if one is there.
function hitsOf({ clientX, clientY }) {
  const hits = new Map();
  for (const element of document.elementsFromPoint(clientX, clientY)) {
    const [id, point] = [element.closest("[data-id]")?.dataset.id, element.dataset.point];
    if (id !== undefined && !hits.has(id)) hits.set(id, { id, point: point === undefined ? null : Number(point) });
  }
  return [...hits.values()];
}

// Returns a function that abandons the drag in progress, and says whether there was one.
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

  // How far, in metres, a click may miss.
  const reach = () => (2 * SLACK_PIXELS) / camera.scale;

  function cancel() {
    const drag = press?.moved && press.drag;
    if (drag) drag.cancel();
    press = null;
    return Boolean(drag);
  }

  on("pointerdown", (event, pixel, point) => {
    if (press) return;
    event.preventDefault();
    svg.focus();
    svg.setPointerCapture(event.pointerId);
    const [hits, pans] = [hitsOf(event), event.button !== 0 || event.shiftKey];
    press = { pixel, point, hits, pans, moved: false, drag: pans ? null : tools.press(point, hits, reach()) };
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
    if (ended?.moved) {
      ended.drag?.end(point);
      lastClick = null;
    }
    if (!ended || ended.moved || ended.pans) return;
    const isNear = (other) => Boolean(other) && distance(pixel, other) <= 2 * SLACK_PIXELS;
    const again = isNear(lastClick?.pixel) && timeStamp - lastClick.timeStamp < DOUBLE_CLICK_MS;
    lastClick = again ? null : { pixel, timeStamp };
    tools.click(point, ended.hits, again, reach());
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
