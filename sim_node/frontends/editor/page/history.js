// Undo and redo over whole texts, so that typing and the mouse share one history.

const MOST_CHARACTERS = 100_000_000;

export class History {
  past = [];
  future = [];
  #gesture = null;

  constructor(text = "") {
    this.text = text;
  }

  // Changes in a row with the same `gesture`, such as one drag, are one step.
  record(text, gesture = null) {
    if (text === this.text) return;
    if (gesture === null || gesture !== this.#gesture) this.past.push(this.text);
    else if (text === this.past.at(-1)) {
      // The gesture came back to where it began.
      this.past.pop();
      gesture = null;
    }
    while (this.past.length > 1 && this.past.length * text.length > MOST_CHARACTERS) this.past.shift();
    [this.text, this.#gesture, this.future] = [text, gesture, []];
  }

  undo() {
    this.#move(this.past, this.future);
  }

  redo() {
    this.#move(this.future, this.past);
  }

  #move(from, to) {
    if (!from.length) return;
    to.push(this.text);
    [this.text, this.#gesture] = [from.pop(), null];
  }
}
