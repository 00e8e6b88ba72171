// Undo and redo over whole texts, so that typing and the mouse share one history.

const MAX_CHARACTERS = 100_000_000;

// An entry is {text, base, isSetAside}. `base` is the version of the file that its edits began from.
// An entry is set aside when Reload replaces it unsaved.
export class History {
  past = [];
  future = [];
  #gesture = null;

  constructor(text = "", base = null) {
    this.current = { text, base };
  }

  get text() {
    return this.current.text;
  }

  get setAside() {
    return this.past.filter((entry) => entry.isSetAside);
  }

  // Changes in a row with the same `gesture`, such as one drag, are one step.
  record(text, gesture = null) {
    if (text === this.text) return;
    const { base } = this.current;
    if (gesture === null || gesture !== this.#gesture) this.past.push({ text: this.text, base });
    else if (text === this.past.at(-1).text) {
      // The gesture came back to where it began.
      this.past.pop();
      gesture = null;
    }
    while (this.past.length > 1 && this.past.length * text.length > MAX_CHARACTERS) {
      const oldest = this.past.findIndex((entry) => !entry.isSetAside);
      if (oldest < 0 || oldest === this.past.length - 1) break;
      this.past.splice(oldest, 1);
    }
    [this.current, this.#gesture, this.future] = [{ text, base }, gesture, []];
  }

  reload(text, base, isUnsaved) {
    if (text !== this.text) {
      this.record(text);
      this.past.at(-1).isSetAside = isUnsaved;
    }
    this.current = { text, base };
  }

  // Makes the latest edits that were set aside the current text again, as one more step.
  restore() {
    const entry = this.setAside.at(-1);
    if (!entry) return;
    entry.isSetAside = false;
    this.record(entry.text);
    this.current.base = entry.base;
  }

  undo() {
    this.#move(this.past, this.future);
  }

  redo() {
    this.#move(this.future, this.past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.current);
    [this.current, this.#gesture] = [from.pop(), null];
  }
}
