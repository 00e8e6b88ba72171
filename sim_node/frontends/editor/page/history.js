// Undo and redo over whole texts, so that typing and the mouse share one history.

const MAX_CHARACTERS = 100_000_000;

// An entry is {text, branch, isStored}. It is stored if it was read from the file or written to it.
// Each reading of the file starts a branch, {base}, where `base` is the version that was read.
export class History {
  past = [];
  future = [];
  #left = new Map(); // the entry at which each other branch was left, in that order
  #gesture = null;

  constructor(text = "", base = null) {
    this.current = { text, branch: { base }, isStored: true };
  }

  get text() {
    return this.current.text;
  }

  get setAside() {
    return [...this.#left.values()].filter((entry) => !entry.isStored);
  }

  // Changes in a row with the same `gesture`, such as one drag, are one step.
  record(text, gesture = null) {
    if (text === this.text) return;
    const entry = { text, branch: this.current.branch };
    if (gesture === null || gesture !== this.#gesture) this.#add(entry);
    else if (text !== this.past.at(-1).text) this.current = entry;
    // The gesture came back to where it began.
    else [this.current, gesture] = [this.past.pop(), null];
    this.#gesture = gesture;
  }

  reload(text, base) {
    const entry = { text, branch: { base }, isStored: true };
    if (text === this.text) [this.current, this.#gesture] = [entry, null];
    else this.#add(entry);
  }

  // Goes to the edits that were set aside first, as one more step, so that doing it again comes to each in turn.
  restore() {
    if (this.setAside.length) this.#add(this.setAside[0]);
  }

  discard() {
    this.#left.clear();
  }

  undo() {
    if (this.past.length) this.#go(this.past.pop(), this.future);
  }

  redo() {
    if (this.future.length) this.#go(this.future.pop(), this.past);
  }

  #add(entry) {
    this.#go(entry, this.past);
    this.future = [];
    while (this.past.length > 1 && this.past.length * entry.text.length > MAX_CHARACTERS) this.past.shift();
  }

  #go(entry, behind) {
    behind.push(this.current);
    this.#left.set(this.current.branch, this.current).delete(entry.branch);
    [this.current, this.#gesture] = [entry, null];
  }
}
