// The tool buttons, which are also the legend, and the words that say what the mouse does.

import { KINDS, titleOf } from "./kinds.js";

const HINTS = {
  select: "Drag a shape or a point. Double-click an edge to add a point. Drag the floor to pan; scroll to zoom.",
  obstacle: "Drag a box, or click each corner and press Enter. Esc cancels.",
  zone: "Drag a box, or click three corners in turn. Esc cancels.",
  route: "Click each waypoint and press Enter. The route joins the zones nearest its ends. Esc cancels.",
};

function hintFor(session, tools) {
  if (!session.name) return "";
  if (/\.svg$/i.test(session.name)) return "SVG maps are edited as text here; draw in Inkscape. Drag to pan; scroll to zoom.";
  if (!session.isJson) return "YAML maps are edited as text; drawing needs a JSON map. Drag to pan; scroll to zoom.";
  if (!session.takesMouse && !session.isConnected) return "Drawing goes on once the editor's server is back.";
  if (!session.takesMouse && session.error) return "Mend the error, or undo, to draw again.";
  if (tools.selected && tools.selection.isOverlapped) return `${titleOf(tools.selected)}. Click again for the next shape here.`;
  return HINTS[tools.form ?? "select"];
}

// Returns a function that brings the toolbar up to date.
export function buildToolbar(session, tools, onChange) {
  const buttons = [[null, { title: "Select" }], ...Object.entries(KINDS)].map(([kind, { title, colour }]) => {
    const button = Object.assign(document.createElement("button"), { textContent: title });
    if (colour) {
      button.prepend(Object.assign(document.createElement("span"), { className: "swatch" }));
      button.style.setProperty("--colour", colour);
    }
    button.addEventListener("click", () => {
      if (kind !== tools.kind) tools.change(kind);
      onChange();
    });
    document.getElementById("tools").append(button);
    return [kind, button];
  });
  return () => {
    for (const [kind, button] of buttons) {
      button.disabled = kind !== null && (!session.isJson || (Boolean(session.error) && !session.takesMouse));
      button.setAttribute("aria-pressed", kind === tools.kind);
    }
    document.getElementById("hint").textContent = hintFor(session, tools);
  };
}
