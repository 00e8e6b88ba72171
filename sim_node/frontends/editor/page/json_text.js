// Changes one value in JSON text and leaves every other character alone.
// The text has passed the simulator's reader, so nothing here checks syntax.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,:[\]{}"]+/g;

// A node spans start to end. `from` is where its key starts, or in a list the same as `start`.
export function parse(text) {
  const open = [{ children: [] }];
  let key = null;
  for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
    const parent = open.at(-1);
    if (token === "]" || token === "}") {
      open.pop().end = start + 1;
    } else if (parent.isObject && key === null) {
      key = { key: JSON.parse(token), from: start };
    } else {
      const node = { key: parent.children.length, from: start, ...key, start, end: start + token.length };
      parent.children.push(node);
      key = null;
      if (token === "[" || token === "{") open.push(Object.assign(node, { children: [], isObject: token === "{" }));
      else node.value = token[0] === '"' ? JSON.parse(token) : token;
    }
  }
  return open[0].children[0];
}

export function find(node, keys) {
  return keys.reduce((at, key) => (at?.isObject ? at.children.find((each) => each.key === key) : at?.children?.[key]), node);
}

export function format(value) {
  if (Array.isArray(value)) return `[${value.map(format).join(", ")}]`;
  if (typeof value !== "object") return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, item]) => `${format(key)}: ${format(item)}`).join(", ")}}`;
}

// `changes` pairs nodes that do not overlap with their new values.
export function replace(text, changes) {
  let [result, done] = ["", 0];
  for (const [node, value] of [...changes].sort((a, b) => a[0].start - b[0].start)) {
    result += text.slice(done, node.start) + format(value);
    done = node.end;
  }
  return result + text.slice(done);
}

const splice = (text, start, end, put) => text.slice(0, start) + put + text.slice(end);

// The line break and indentation before a member, or "" if it shares its line.
function breakBefore(text, node) {
  const lineStart = text.lastIndexOf("\n", node.from);
  const before = text.slice(lineStart, node.from);
  return lineStart >= 0 && !before.trim() ? before : "";
}

// Puts a member after the one at `index`, or last, laid out like its neighbour. An object's member needs `key`.
export function insert(text, parent, value, { key, index = parent.children.length - 1 } = {}) {
  const member = (parent.isObject ? `${format(key)}: ` : "") + format(value);
  const neighbour = parent.children[index];
  if (neighbour) return splice(text, neighbour.end, neighbour.end, `,${breakBefore(text, neighbour) || " "}${member}`);
  const outer = breakBefore(text, parent);
  return splice(text, parent.start + 1, parent.end - 1, outer ? outer + outer.slice(1) + member + outer : member);
}

export function remove(text, keys) {
  const parent = find(parse(text), keys.slice(0, -1));
  const index = parent.children.findIndex((each) => each.key === keys.at(-1));
  const [before, node, after] = [-1, 0, 1].map((step) => parent.children[index + step]);
  if (after) return splice(text, node.from, after.from, "");
  return before ? splice(text, before.end, node.end, "") : splice(text, parent.start + 1, parent.end - 1, "");
}
