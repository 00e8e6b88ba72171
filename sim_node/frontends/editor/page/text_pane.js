// The text, its line numbers, and the messages below it.

const LINE_HEIGHT = 18;
// Typing after a longer pause is a new step to undo.
const BURST_MS = 700;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export const lineAt = (text, offset) => text.slice(0, offset).split("\n").length;

export class TextPane {
  #lines = 0;
  #burst = { at: 0 };
  #listed = "";
  #messages = [];
  #ruler = document.createElement("canvas").getContext("2d");

  constructor(session) {
    for (const id of ["text", "gutter", "numbers", "marks", "messages"]) this[id] = document.getElementById(id);
    this.text.addEventListener("scroll", () => (this.gutter.scrollTop = this.text.scrollTop));
    this.text.addEventListener("input", ({ timeStamp, inputType }) => {
      if (timeStamp - this.#burst.at > BURST_MS || inputType === "insertFromPaste") this.#burst = {};
      this.#burst.at = timeStamp;
      session.type(this.text.value, this.#burst);
    });
    // The context menu's undo would use the browser's history, which knows nothing of the mouse.
    this.text.addEventListener("beforeinput", (event) => {
      const action = { historyUndo: "undo", historyRedo: "redo" }[event.inputType];
      if (!action) return;
      event.preventDefault();
      session[action]();
    });
  }

  show(session, selectedLine) {
    this.text.readOnly = !session.name;
    this.#setText(session.text);
    const warnings = session.error ? [] : (session.preview?.warnings ?? []);
    const messages = warnings.map((warning) => ({ ...warning, level: "warning" }));
    if (session.error) messages.push({ ...session.error, level: "error" });
    const marks = [{ line: selectedLine, level: "selected" }, ...messages].filter(({ line }) => line);
    this.marks.replaceChildren(...marks.map((mark) => this.#mark(mark)));
    if (session.error || session.preview) this.#list(messages);
  }

  // Scrolls to a line, and sideways to an offset in the text.
  reveal(line, offset) {
    const top = (line - 1) * LINE_HEIGHT;
    const { scrollTop, clientHeight, scrollLeft, clientWidth, value } = this.text;
    if (top < scrollTop || top + LINE_HEIGHT > scrollTop + clientHeight) this.text.scrollTop = top - clientHeight / 3;
    if (offset === undefined) return;
    this.#ruler.font = getComputedStyle(this.text).font;
    const left = this.#ruler.measureText(value.slice(0, offset).split("\n").at(-1)).width;
    if (left < scrollLeft || left > scrollLeft + 0.8 * clientWidth) this.text.scrollLeft = left - clientWidth / 5;
  }

  #setText(text) {
    const old = this.text.value;
    if (old !== text) {
      // The caret goes to the end of what changed, and the view stays.
      let tail = 0;
      while (tail < Math.min(old.length, text.length) && old.at(-1 - tail) === text.at(-1 - tail)) tail += 1;
      const [caret, { scrollTop, scrollLeft }] = [old ? text.length - tail : 0, this.text];
      Object.assign(this.text, { value: text, selectionStart: caret, selectionEnd: caret, scrollTop, scrollLeft });
      if (document.activeElement === this.text) this.reveal(lineAt(text, caret));
    }
    const lines = lineAt(text, text.length);
    if (lines !== this.#lines) this.numbers.textContent = Array.from({ length: lines }, (_, index) => index + 1).join("\n");
    this.#lines = lines;
  }

  #mark({ line, level }) {
    const mark = element("div", level);
    mark.style.top = `${(line - 1) * LINE_HEIGHT}px`;
    return mark;
  }

  #list(messages) {
    this.#messages = messages;
    // Unchanged messages stay, or a screen reader would repeat them at every move of the mouse.
    const words = JSON.stringify(messages, ["line", "text", "level"]);
    if (words === this.#listed) return;
    this.#listed = words;
    const items = messages.map(({ line, text, level }, index) => {
      const item = element("li", level, `${level === "error" ? "Error" : "Warning"}${line ? `, line ${line}` : ""}: ${text}`);
      if (line) item.addEventListener("click", () => this.#goTo(this.#messages[index]));
      return item;
    });
    this.messages.replaceChildren(...(items.length ? items : [element("li", "", "No errors or warnings.")]));
  }

  #goTo({ line, span }) {
    this.text.focus();
    this.text.setSelectionRange(...span);
    this.reveal(line, span[0]);
  }
}
