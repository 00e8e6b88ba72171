// Says whether the work is safe, and what to do if it is not.

const byId = (id) => document.getElementById(id);

function stateOf(session, tools) {
  if (!session.name) return "";
  if (tools.sketch.length) return `Unfinished ${tools.form}, not saved`;
  if (session.isDeleted) return "File deleted, not saved";
  if (session.isDirty || tools.waiting.length) return "Unsaved changes";
  if (!session.isConnected || session.isStalled) return "Not connected";
  if (session.isChangedOnDisk) return "Changed on disk";
  if (session.isTemplate) return `${session.version ? "Empty" : "New"} file, not saved yet`;
  return session.history.setAside.length && session.hasReloaded ? "Unsaved edits in Undo" : "Saved";
}

function troubleOf(session) {
  const { name, path, disk, refusal } = session;
  if (!name) return refusal;
  const lead = refusal.startsWith("Not saved") ? "Not saved. " : "";
  const remedy = `Start sim edit on ${path} with this port again, or download a copy of your text.`;
  if (!disk) return `${lead}The editor's server does not answer. ${remedy}`;
  if (session.isStalled) return "The editor's server does not answer. If Ctrl-Z has suspended sim edit, resume it with fg.";
  if (!session.isConnected) return `${lead}This port now serves another map, ${disk.path}, which a new tab will open. ${remedy}`;
  if (session.isChangedOnDisk && (!refusal || refusal.includes("changed on disk"))) {
    return `${lead}${name} has changed on disk. Reload reads that version, and Overwrite replaces it with yours. Neither version is lost.`;
  }
  return refusal || (session.isDeleted ? `${name} has been deleted or moved. Save writes it again.` : "");
}

// Unchanged words stay, or a screen reader would repeat them.
function say(id, text, box = id) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
  byId(box).hidden = !text && id !== "state";
}

export function showStatus(session, tools) {
  const { name, copy, history } = session;
  document.title = `${session.holdsUnsavedText || tools.isUnfinished ? "* " : ""}${name} - sim edit`;
  say("name", name);
  say("state", stateOf(session, tools));
  say("trouble", troubleOf(session), "alert");
  say("copy", copy ? `The version that you replaced is kept as ${copy}.` : "");
  byId("overwrite").hidden = !session.isChangedOnDisk;
  byId("set-aside").hidden = !history.setAside.length;
  byId("undo").disabled = !(history.past.length || tools.isUnfinished);
  byId("redo").disabled = !(tools.undone.length || (history.future.length && !tools.sketch.length));
}
