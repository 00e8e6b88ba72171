// The text being edited, its last good preview, and its file on the server.

import { NoAnswer, ask } from "./connection.js";
import { History } from "./history.js";
import { parse } from "./json_text.js";
import { idOf, pointsOf } from "./map_text.js";

const TYPING_PAUSE_MS = 120;
const MAX_SILENCE_MS = 2500;

export class Session {
  name = "";
  path = null;
  history = new History();
  version = null; // of the file, when this page last read or wrote it
  savedText = ""; // its text then
  isTemplate = false; // the file was missing or empty, and `savedText` is only a start
  hasReloaded = false; // since the last save
  disk = null; // {path, version}, as the server last told it; null while it does not answer
  isStalled = false; // the server has a request, and keeps it waiting
  preview = null; // the last good one: bounds, shapes, warnings, and the text that they show
  error = null;
  checkedText = null;
  refusal = ""; // why the last request failed; it is dropped once the text or the file changes
  copy = null; // the name of the file in which the last save kept another version
  pending = 0; // loads and saves
  #written = null; // the entry of the history that this page saved, if that is `version`
  #timer = null;
  #checking = false;
  #pollingSince = null;
  #queue = Promise.resolve();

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

  get isConnected() {
    return this.disk?.path === this.path;
  }

  get isDeleted() {
    return this.isConnected && this.disk.version === null && this.version !== null;
  }

  get isChangedOnDisk() {
    return this.isConnected && this.disk.version !== null && this.disk.version !== this.version;
  }

  // Whether closing the tab would lose a text that is nowhere else.
  get holdsUnsavedText() {
    const isGone = this.isDeleted ? !this.isTemplate : this.isChangedOnDisk && this.#written !== null;
    return this.isDirty || isGone || this.history.setAside.length > 0;
  }

  // The mouse edits through the preview's keys, so the preview has to be of this very text.
  get takesMouse() {
    return this.isJson && this.preview?.text === this.text;
  }

  load() {
    this.#request("", async () => {
      const { name, path, text, version, is_template: isTemplate } = await ask("file");
      this.disk = { path, version };
      if (!this.name) {
        Object.assign(this, { name, path, isTemplate, savedText: text, history: new History(text, version) });
      } else if (!this.isConnected || this.isDeleted) {
        return;
      } else if (!isTemplate) {
        if (text !== this.text || version !== this.version) this.history.reload(text, version);
        Object.assign(this, { isTemplate, savedText: text });
      } else if (!this.isTemplate) {
        // The file was emptied. A template is no replacement for the map.
        Object.assign(this, { isTemplate, savedText: text });
      }
      if (version !== this.version) this.#setWritten(null);
      [this.version, this.hasReloaded] = [version, true];
      this.#changed(0);
    });
  }

  // With `overwrite`, it replaces the version on disk that the user was told of.
  save(overwrite = false) {
    if (!this.name) return;
    const told = overwrite && this.isChangedOnDisk ? this.disk.version : null;
    this.#request("Not saved. ", async () => {
      await this.#readStatus();
      const { path, text, history } = this;
      const entry = history.current;
      // An earlier press may have replaced that version already.
      const version = this.isDeleted ? null : (this.isChangedOnDisk && told) || this.version;
      // Only a text that comes of the version on disk may replace it without a copy.
      const isHeir = version === entry.branch.base || (version === this.version && entry.branch === this.#written?.branch);
      const saved = await ask("save", { path, text, version, keep_copy: !isHeir });
      if (saved.version !== version) this.#setWritten(entry, saved.copy && version === this.version);
      entry.isStored = true;
      Object.assign(this, { version: saved.version, copy: saved.copy ?? (told && this.copy) });
      Object.assign(this, { savedText: text, isTemplate: false, hasReloaded: false });
      this.disk = { path, version: saved.version };
    });
  }

  // Notices a file that has changed or gone, and a server that has gone, stalled or come back.
  poll() {
    if (this.#pollingSince !== null) {
      this.isStalled = performance.now() - this.#pollingSince > MAX_SILENCE_MS;
      return this.onChange();
    }
    this.#pollingSince = performance.now();
    this.#enqueue(async () => {
      await this.#readStatus().catch((error) => this.#report(error));
      [this.#pollingSince, this.isStalled] = [null, false];
      if (!this.name && !this.pending) this.load();
      else if (this.isConnected && this.checkedText !== this.text) this.#check();
    });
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

  restoreSetAside() {
    this.history.restore();
    this.#changed(0);
  }

  discardSetAside() {
    this.history.discard();
  }

  // What this page saved before is no longer in the file, though it may be in a copy.
  #setWritten(entry, isCopied = false) {
    if (this.#written && !isCopied) this.#written.isStored = false;
    this.#written = entry;
  }

  // One at a time: each names the version that the one before it left.
  #enqueue(job) {
    this.#queue = this.#queue.then(job).finally(this.onChange);
  }

  #request(prefix, action) {
    this.pending += 1;
    this.#enqueue(async () => {
      try {
        await action();
        this.refusal = "";
      } catch (error) {
        this.#report(error, prefix);
      }
      this.pending -= 1;
    });
  }

  #report(error, prefix = "") {
    if (error instanceof NoAnswer) this.disk = null;
    if (prefix || !(error instanceof NoAnswer)) this.refusal = prefix + error.message;
  }

  async #readStatus() {
    const disk = await ask("status").catch((error) => {
      if (!(error instanceof NoAnswer)) this.disk = { path: this.path, version: "unreadable" };
      throw error;
    });
    if (disk.path !== this.disk?.path || disk.version !== this.disk?.version) this.refusal = "";
    this.disk = disk;
  }

  #changed(delay) {
    [this.checkedText, this.refusal] = [null, ""];
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#check(), delay);
    this.onChange();
  }

  async #check() {
    if (this.#checking) return;
    this.#checking = true;
    try {
      while (this.checkedText !== this.text) {
        const { path, text } = this;
        const answer = await ask("preview", { path, text });
        if (text === this.text) this.#accept(text, answer);
      }
    } catch (error) {
      this.#report(error);
    }
    this.#checking = false;
    this.onChange();
  }

  #accept(text, answer) {
    [this.checkedText, this.error] = [text, answer.error ?? null];
    if (!answer.shapes) return;
    const root = this.isJson && parse(text);
    const shapes = answer.shapes.map((shape, index) =>
      root ? { ...shape, id: idOf(shape.keys), points: pointsOf(root, shape) } : { ...shape, id: String(index) },
    );
    this.preview = { ...answer, shapes, text };
  }
}
