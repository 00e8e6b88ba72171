// Joins the parts of the page.

import { Camera } from "./camera.js";
import { find, parse } from "./json_text.js";
import { draw } from "./picture.js";
import { watchPointer } from "./pointer.js";
import { Session } from "./session.js";
import { TextPane, lineAt } from "./text_pane.js";
import { buildToolbar } from "./toolbar.js";
import { Tools } from "./tools.js";

const byId = (id) => document.getElementById(id);
const svg = byId("preview");
const camera = new Camera();
const session = new Session(show);
const pane = new TextPane(session);
const tools = new Tools(session);
const showToolbar = buildToolbar(session, tools, show);
const cancelDrag = watchPointer(svg, camera, tools, showPicture);
let [drawn, revealed] = [[], null];

function selectedLine() {
  const shape = tools.selected;
  if (!shape || session.preview.text !== session.text) return null;
  return session.isJson ? lineAt(session.text, find(parse(session.text), shape.keys).from) : shape.line;
}

function showText() {
  const line = selectedLine();
  pane.show(session, line);
  // A shape that was just drawn has no line until its preview arrives.
  if (line && revealed !== tools.selection) {
    pane.reveal(line);
    revealed = tools.selection;
  }
}

function showPicture() {
  byId("cursor").textContent = tools.cursor ? `x ${tools.cursor[0].toFixed(2)}, y ${tools.cursor[1].toFixed(2)} m` : "";
  camera.size = [svg.clientWidth, svg.clientHeight];
  if (camera.follows && session.preview) camera.fit(session.preview.bounds);
  // Most moves of the mouse change nothing in the picture.
  const state = [session.preview, JSON.stringify([camera, session.takesMouse, tools.kind, tools.selection, tools.outline])];
  if (state.every((part, index) => part === drawn[index])) return;
  drawn = state;
  draw(svg, camera, session, tools);
  svg.classList.toggle("drawing", tools.kind !== null);
  byId("delete").disabled = !(session.takesMouse && tools.selected);
  showText();
  showToolbar();
}

function show() {
  const { name, isDirty, history } = session;
  document.title = `${isDirty ? "* " : ""}${name} - sim edit`;
  document.body.setAttribute("aria-busy", session.checkedText !== session.text);
  byId("name").textContent = name;
  byId("state").textContent = !name ? "" : isDirty ? "Unsaved changes" : session.version ? "Saved" : "New file, not saved yet";
  Object.assign(byId("alert"), { textContent: session.trouble, hidden: !session.trouble });
  byId("stale").hidden = !(session.error && session.preview);
  byId("undo").disabled = !history.past.length;
  byId("redo").disabled = !history.future.length;
  showText();
  showToolbar();
  showPicture();
}

function download() {
  const href = URL.createObjectURL(new Blob([session.text], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: session.name }).click();
  URL.revokeObjectURL(href);
}

// Ids are places in lists, so in another text the same id may be another shape.
const deselecting = (action) => () => {
  cancelDrag();
  tools.choose(null);
  action();
};

const actions = {
  undo: deselecting(() => session.undo()),
  redo: deselecting(() => session.redo()),
  reload: deselecting(() => session.load()),
  escape: deselecting(() => {}),
  save: () => session.save(),
  download,
  fit: () => (camera.follows = true),
  delete: () => tools.remove(),
  finish: () => tools.finish(),
};

function actionFor({ key, ctrlKey, metaKey, shiftKey, altKey, target }) {
  // AltGr, which types letters on many keyboards, counts as Ctrl and Alt.
  if ((ctrlKey || metaKey) && !altKey) return { s: "save", z: shiftKey ? "redo" : "undo", y: "redo" }[key.toLowerCase()];
  if (target.matches("textarea, select")) return undefined;
  return { Escape: "escape", Delete: "delete", Backspace: "delete", Enter: target === svg && "finish" }[key];
}

function run(name) {
  actions[name]();
  show();
}

for (const name of Object.keys(actions)) byId(name)?.addEventListener("click", () => run(name));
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
window.addEventListener("beforeunload", (event) => session.isDirty && event.preventDefault());
new ResizeObserver(readSettings).observe(byId("stage"));
session.load();
