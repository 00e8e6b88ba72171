// The text being edited, its last good preview, and its file on the server.

import { History } from "./history.js";
import { parse } from "./json_text.js";
import { idOf, pointsOf } from "./map_text.js";

const TYPING_PAUSE_MS = 120;

async function ask(path, body) {
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The editor's server does not answer. Download a copy of your text, or start sim edit on this port again.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.problem);
  return answer;
}

export class Session {
  name = "";
  history = new History();
  version = null;
  savedText = "";
  preview = null; // the last good one: bounds, shapes, warnings, and the text that they show
  error = null;
  checkedText = null;
  trouble = ""; // with the file or the server, not with the text
  #timer = null;
  #checking = false;
  #saving = Promise.resolve();
  #unreachable = false;

  constructor(onChange) {
    this.onChange = onChange;
  }

  get text() {
    return this.history.text;
  }

  get isJson() {
    return /\.json$/i.test(this.name);
  }

  get isDirty() {
    return this.text !== this.savedText;
  }

  // The mouse edits through the preview's keys, so the preview has to be of this very text.
  get takesMouse() {
    return this.isJson && this.preview?.text === this.text;
  }

  async load() {
    await this.#reporting(async () => {
      const { name, text, version } = await ask("file");
      if (this.name) this.history.record(text);
      else this.history = new History(text);
      Object.assign(this, { name, version, savedText: text });
    });
    if (this.name) this.#changed(0);
  }

  save() {
    // One at a time: each names the version that the one before it wrote.
    this.#saving = this.#saving.then(() =>
      this.#reporting(async () => {
        const text = this.text;
        this.version = (await ask("save", { text, version: this.version })).version;
        this.savedText = text;
      }, "Not saved. "),
    );
  }

  type(text, gesture) {
    this.history.record(text, gesture);
    this.#changed(TYPING_PAUSE_MS);
  }

  edit(text) {
    this.history.record(text);
    this.#changed(0);
  }

  // Moving points changes no keys, so the preview follows without waiting for the server.
  move(text, id, points, gesture) {
    const shapes = this.preview.shapes.map((shape) => (shape.id === id ? { ...shape, points, moved: true } : shape));
    this.preview = { ...this.preview, shapes, text };
    this.type(text, gesture);
  }

  undo() {
    this.history.undo();
    this.#changed(0);
  }

  redo() {
    this.history.redo();
    this.#changed(0);
  }

  async #reporting(action, prefix = "") {
    try {
      await action();
      this.trouble = "";
    } catch (error) {
      this.trouble = prefix + error.message;
    }
    this.onChange();
  }

  #changed(delay) {
    this.checkedText = null;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(), delay);
    this.onChange();
  }

  async #check() {
    if (this.#checking) return;
    this.#checking = true;
    try {
      while (this.checkedText !== this.text) {
        const text = this.text;
        const answer = await ask("preview", { text });
        if (text === this.text) this.#accept(text, answer);
      }
      if (this.#unreachable) [this.trouble, this.#unreachable] = ["", false];
    } catch (error) {
      [this.trouble, this.#unreachable] = [error.message, true];
    }
    this.#checking = false;
    this.onChange();
  }

  #accept(text, answer) {
    [this.checkedText, this.error] = [text, answer.error ?? null];
    if (this.error) return;
    const root = this.isJson && parse(text);
    const shapes = answer.shapes.map((shape, index) =>
      root ? { ...shape, id: idOf(shape.keys), points: pointsOf(root, shape) } : { ...shape, id: String(index) },
    );
    this.preview = { ...answer, shapes, text };
  }
}
