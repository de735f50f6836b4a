// What makes Back and reloading return to the same place. The address holds what is worth sharing, such as a
// filter, and the history entry holds the rest, such as folds. Neither ever holds a transcript's text.
"use strict";

const memory = {
  describers: {},
  timer: 0,

  // Changes the address without adding to the history. An empty value removes its name.
  setAddress(values, hash) {
    const url = new URL(location);
    for (const [name, value] of Object.entries(values)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    if (location.protocol === "file:") url.search = location.search;
    url.hash = hash ?? url.hash;
    history.replaceState(history.state, "", url);
  },

  // What `describe` gave when the reader last left this page, if they are coming back to it.
  recall: (name) => history.state?.[name],
  keep: (name, describe) => (memory.describers[name] = describe),

  save() {
    clearTimeout(memory.timer);
    const described = Object.entries(memory.describers).map(([name, describe]) => [name, describe()]);
    if (described.length) history.replaceState({ ...history.state, ...Object.fromEntries(described) }, "");
  },

  // Browsers limit how often the history may be written.
  saveSoon() {
    clearTimeout(memory.timer);
    memory.timer = setTimeout(memory.save, 150);
  },
};

// At once before a click, which may leave the page, and otherwise when the reader pauses.
addEventListener("click", memory.save, true);
for (const deed of ["click", "keyup", "pointerup", "scroll", "wheel"]) addEventListener(deed, memory.saveSoon, { passive: true });
if (new URLSearchParams(location.search).has("token")) memory.setAddress({ token: "" });
