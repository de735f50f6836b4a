// The timeline's list of rows: finding them, loading more of them, and holding the reader's place while they change.
"use strict";

const steps = {
  IN_SIGHT: ".step:not(.filtered, .folded)",
  // Called after rows were added or replaced.
  listeners: [],
  queue: Promise.resolve(),

  get list() {
    return one("#steps");
  },
  get selected() {
    return one("#steps > .selected");
  },
  rows: (selector = ".step") => all(selector, steps.list),
  row: (anchor) => document.getElementById(`e-${anchor}`),

  // Where the pinned controls end and rows can be seen.
  upperEdge: () => Math.max(...all(".bar, .tools, #prompts").map((part) => part.getBoundingClientRect().bottom)) + 8,

  isOnScreen(row) {
    const box = row?.getBoundingClientRect();
    return Boolean(box) && box.bottom > steps.upperEdge() && box.top < innerHeight;
  },

  // The row that the reader is at: the selected one if it is on the screen, or else the top one.
  current() {
    if (steps.isOnScreen(steps.selected)) return steps.selected;
    const edge = steps.upperEdge();
    return steps.rows(steps.IN_SIGHT).find((row) => row.getBoundingClientRect().bottom > edge);
  },

  scrollRowTo: (row, top) => scrollBy(0, row.getBoundingClientRect().top - top),

  // The current row stays where it is on the screen. If the change hides it, the next one in sight takes its place.
  keepingPlace(change) {
    const current = steps.current();
    const isAtStart = current !== steps.selected && !one("#earlier") && steps.list.getBoundingClientRect().top > steps.upperEdge() - 20;
    const top = current?.getBoundingClientRect().top;
    change();
    let row = current && !isAtStart && document.getElementById(current.id);
    while (row && !row.matches(steps.IN_SIGHT)) row = row.nextElementSibling;
    if (row) steps.scrollRowTo(row, top);
  },

  change(edit) {
    steps.keepingPlace(() => {
      edit();
      for (const listener of steps.listeners) listener();
    });
  },

  // One request at a time, since each depends on what the list holds.
  inTurn: (job) => (steps.queue = steps.queue.then(job, job)),

  // Loads the page before or after those in the list, and says whether it could. `end` is "earlier" or "later".
  extend: (end) => steps.inTurn(async () => {
    const more = document.getElementById(end);
    const page = more && (await shell.load(one("a", more).href).catch(() => null));
    if (!page || !more.isConnected) return false;
    const next = one("#steps", page);
    steps.change(() => {
      more.replaceWith(...[...next.children].filter((row) => row.id === end || (row.matches(".step") && !document.getElementById(row.id))));
      for (const name of end === "later" ? ["through"] : ["from", "first"]) steps.list.dataset[name] = next.dataset[name];
    });
    return true;
  }),

  // Makes the list hold the rows of `page`. Those that it has already are not moved, so they keep their state.
  adopt(page) {
    const [list, next] = [steps.list, one("#steps", page)];
    const rows = [...next.children].map((row) => (row.matches(".step") && document.getElementById(row.id)) || row);
    const kept = new Set(rows);
    for (const row of [...list.children]) if (!kept.has(row)) row.remove();
    rows.reduceRight((after, row) => (row.parentNode === list ? row : list.insertBefore(row, after)), null);
    Object.assign(list.dataset, next.dataset);
  },
};

shell.ready("#steps", (list) => {
  const nearEnd = new IntersectionObserver((entries) => {
    for (const entry of entries) if (entry.isIntersecting) steps.extend(entry.target.id);
  }, { rootMargin: "600px" });
  const watchEnds = () => {
    nearEnd.disconnect();
    for (const more of steps.rows(".more")) nearEnd.observe(more);
  };
  steps.listeners.push(watchEnds);
  watchEnds();
  list.addEventListener("click", (event) => {
    if (!event.target.closest(".more a")) return;
    event.preventDefault();
    steps.extend(event.target.closest(".more").id);
  });
});
