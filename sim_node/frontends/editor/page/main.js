// Joins the parts of the page.

import { Camera } from "./camera.js";
import { find, parse } from "./json_text.js";
import { draw } from "./picture.js";
import { watchPointer } from "./pointer.js";
import { Session } from "./session.js";
import { showStatus } from "./status.js";
import { TextPane, lineAt } from "./text_pane.js";
import { buildToolbar } from "./toolbar.js";
import { Tools } from "./tools.js";

const POLL_MS = 1000;

const byId = (id) => document.getElementById(id);
const svg = byId("preview");
const camera = new Camera();
const session = new Session(show);
const pane = new TextPane(session);
const tools = new Tools(session);
const showToolbar = buildToolbar(session, tools, show);
const cancelDrag = watchPointer(svg, camera, tools, showPicture);
let [drawn, revealed] = [[], null];

// The selected shape's line, and in JSON its offset.
function selectedPlace() {
  const shape = tools.selected;
  if (!shape || session.preview.text !== session.text) return [];
  if (!session.isJson) return [shape.line];
  const { from } = find(parse(session.text), shape.keys);
  return [lineAt(session.text, from), from];
}

function showText() {
  const [line, offset] = selectedPlace();
  pane.show(session, line);
  // A shape that was just drawn has no line until its preview arrives.
  if (line && revealed !== tools.selection) {
    pane.reveal(line, offset);
    revealed = tools.selection;
  }
}

function showPicture() {
  byId("cursor").textContent = tools.cursor ? `x ${tools.cursor[0].toFixed(2)}, y ${tools.cursor[1].toFixed(2)} m` : "";
  camera.size = [svg.clientWidth, svg.clientHeight];
  if (camera.follows && session.preview) camera.fit(session.preview.bounds);
  showStatus(session, tools);
  // Most moves of the mouse change nothing in the picture.
  const state = [session.preview, JSON.stringify([camera, session.takesMouse, tools.kind, tools.selection, tools.outlines])];
  if (state.every((part, index) => part === drawn[index])) return;
  drawn = state;
  draw(svg, camera, session, tools);
  svg.classList.toggle("drawing", tools.kind !== null);
  byId("delete").disabled = !(session.takesMouse && tools.selected);
  showText();
  showToolbar();
}

function show() {
  tools.addWaiting();
  const isWaiting = session.isConnected && session.checkedText !== session.text;
  document.body.setAttribute("aria-busy", isWaiting || session.pending > 0 || !session.name);
  byId("stale").hidden = !session.preview || session.preview.text === session.text || (!session.error && session.isConnected);
  showText();
  showToolbar();
  showPicture();
}

function download() {
  const href = URL.createObjectURL(new Blob([session.text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: session.name }).click();
  URL.revokeObjectURL(href);
}

const deselecting = (action) => () => {
  cancelDrag();
  tools.selection = null;
  action();
};

// The latest thing goes first: a drag, then the points of an unfinished shape, then changes to the text.
const isTyping = () => document.activeElement === byId("text");
const actions = {
  undo: () => cancelDrag() || (!isTyping() && tools.undoPoint()) || deselecting(() => session.undo())(),
  redo: () => cancelDrag() || (!isTyping() && tools.redoPoint()) || deselecting(() => session.redo())(),
  reload: deselecting(() => session.load()),
  restore: deselecting(() => session.restoreSetAside()),
  discard: () => session.discardSetAside(),
  escape: deselecting(() => tools.choose(null)),
  save: () => session.save(),
  overwrite: () => session.save(true),
  download,
  fit: () => (camera.follows = true),
  delete: () => tools.remove(),
  finish: () => tools.finish(),
};

function actionFor({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  // AltGr, which types letters on many keyboards, counts as Ctrl and Alt.
  if ((ctrlKey || metaKey) && !altKey) return { s: "save", z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  if (key === "Escape") return !target.matches("textarea, select") && "escape";
  // Elsewhere they may be meant for the text, which Tab has left.
  return target.matches("#preview, body") && { Delete: "delete", Backspace: "delete", Enter: "finish" }[key];
}

function run(name) {
  actions[name]();
  show();
}

// A banner goes at the first half of a double click, and another may move under the second.
const isStray = ({ detail, target }) => detail > 1 && target.closest(".banner");
for (const name of Object.keys(actions)) byId(name)?.addEventListener("click", (event) => isStray(event) || run(name));
// After a click on a control, Enter must finish the drawing, and not press that control again.
document.addEventListener("click", ({ target, detail }) => detail && target.closest("button, input") && svg.focus());
byId("snap").addEventListener("change", () => tools.sketch.length && svg.focus());
document.addEventListener("keydown", (event) => {
  const name = actionFor(event);
  if (!name) return;
  event.preventDefault();
  run(name);
});

function readSettings() {
  [tools.step, camera.yDown] = [Number(byId("snap").value), byId("flip").checked];
  showPicture();
}

for (const id of ["snap", "flip"]) byId(id).addEventListener("change", readSettings);
window.addEventListener("beforeunload", (event) => (session.holdsUnsavedText || tools.isUnfinished) && event.preventDefault());
window.addEventListener("focus", () => session.poll());
setInterval(() => session.poll(), POLL_MS);
new ResizeObserver(readSettings).observe(byId("stage"));
session.load();
