// viser ignores its hotkeys while a control has the focus. This gives the keys back wherever the control has no use for them.
(() => {
  // viser holds back a changed value for up to 50 ms, and a key must not overtake it.
  const SENDING_MS = 60;
  let lastChange = -Infinity;
  // A control that was used with the mouse, and still has the focus. On a busy page a key can come before its timer.
  let isReleasing = false;

  const published = (id) => JSON.parse(document.getElementById(id)?.dataset.words ?? "[]");
  const labelOf = (input) => {
    let box = input;
    while (box && !box.querySelector("label[for]")) box = box.parentElement;
    return box?.querySelector("label[for]").textContent;
  };
  const isInDialog = (element) => element.closest("[role=dialog]");
  const release = () => document.activeElement && !isInDialog(document.activeElement) && document.activeElement.blur();

  function releaseSoon() {
    isReleasing = true;
    setTimeout(() => {
      if (isReleasing) release();
      isReleasing = false;
    });
  }

  // Names are either given in full, or are a stem such as `robot_` and a number.
  function endsName({ value, selectionStart }, key) {
    const words = published("sim-names");
    const isWhole = words.includes(value.trim()) || (/\d$/.test(value) && words.includes(value.trim().replace(/\d+$/, "")));
    return isWhole && selectionStart === value.length && !words.some((word) => word.startsWith(value + key));
  }

  function hasNoUseFor(input, key) {
    // Whoever has come to a checkbox with Tab ticks it with Space.
    if (input.type === "checkbox") return key !== " ";
    if (input.role === "combobox") return input.ariaExpanded !== "true";
    return ["decimal", "numeric"].includes(input.inputMode) || (labelOf(input) === "Name" && endsName(input, key));
  }

  addEventListener("pointerdown", () => (isReleasing = false), true);
  addEventListener("input", () => (lastChange = performance.now()), true);
  addEventListener("click", ({ target, detail }) => {
    if (!detail || !target.closest("input[type=checkbox], label, button, [role=option]")) return;
    lastChange = performance.now();
    releaseSoon();
  }, true);

  addEventListener("keydown", (event) => {
    const { target, key, code } = event;
    if (!event.isTrusted || event.isComposing || event.ctrlKey || event.metaKey || event.altKey || isInDialog(target)) return;
    const isInput = target.tagName === "INPUT";
    if (isInput && (key === "Enter" || key === "Escape")) releaseSoon();
    if (event.shiftKey || !published("sim-hotkeys").includes(key === " " ? "space" : key.toUpperCase())) return;
    const wait = lastChange + SENDING_MS - performance.now();
    if (!isReleasing && (isInput ? !hasNoUseFor(target, key) : wait <= 0)) return;
    event.preventDefault();
    event.stopPropagation();
    release();
    setTimeout(() => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, code, bubbles: true })), wait);
  }, true);
})();
