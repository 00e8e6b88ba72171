// A replay keeps sending its time, which would replace what a user is typing. So that waits while the box has the focus.
(() => {
  let late = null; // delivers the latest time that was held back
  let isTyped = false; // then the server's times are older than the box's, and are dropped

  function isBeingEdited({ uuid, updates }) {
    if (updates?.value === undefined || document.activeElement.tagName !== "INPUT") return false;
    const isTime = document.querySelector(`label[for="${uuid}"]`)?.textContent === "Time, s";
    return isTime && document.getElementById(uuid).parentElement.contains(document.activeElement);
  }

  addEventListener("input", () => (isTyped = true), true);
  addEventListener("focusout", () => {
    if (!isTyped) late?.();
    [late, isTyped] = [null, false];
  });

  // viser has no other way in between its socket and its controls.
  const { set } = Object.getOwnPropertyDescriptor(Worker.prototype, "onmessage");
  Object.defineProperty(Worker.prototype, "onmessage", {
    set(receive) {
      set.call(this, ({ data }) => {
        const held = data.messages?.filter(isBeingEdited) ?? [];
        if (!held.length) return receive({ data });
        late = () => receive({ data: { ...data, messages: held } });
        receive({ data: { ...data, messages: data.messages.filter((each) => !held.includes(each)) } });
      });
    },
  });
})();
