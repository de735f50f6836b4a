// Which rows of the timeline are in sight: those that pass the filter and are not in a folded subagent.
"use strict";

const filter = {
  KINDS: {
    all: "*",
    talk: ".is-prompt, .is-message",
    calls: ".is-call, .is-agent",
    changes: "[data-change]",
    problems: "[data-problem]",
  },
  // The parts of a row that are the page's own words. Its tags and outcome can be searched for.
  OWN_WORDS: ".clock, .pause, .inspect, .decider, .cut, .callout, .cause, footer, button.link",
  kind: "all",
  // The step that the address names is shown even if the address's filter would hide it.
  exception: null,
  texts: new WeakMap(),

  get text() {
    return one("#filter").value.trim().toLowerCase();
  },
  get isOn() {
    return filter.kind !== "all" || filter.text !== "";
  },

  textOf(row) {
    if (!filter.texts.has(row)) {
      const copy = row.cloneNode(true);
      for (const part of all(filter.OWN_WORDS, copy)) part.remove();
      filter.texts.set(row, copy.textContent.toLowerCase());
    }
    return filter.texts.get(row);
  },

  passes: (row, text) => row.matches(filter.KINDS[filter.kind]) && (!text || filter.textOf(row).includes(text)),

  // For each row, the headings of the subagents that it is inside. A heading has the depth of its subagent's steps.
  headingsAbove() {
    let open = [];
    return new Map(steps.rows().map((row) => {
      const isHeading = row.matches(".is-agent");
      const above = open.filter((heading) => Number(heading.dataset.depth) + isHeading <= Number(row.dataset.depth));
      open = isHeading ? [...above, row] : above;
      return [row, above];
    }));
  },

  // A step that passes keeps its prompt and its subagents' headings in sight.
  refresh(unfoldsMatches = false) {
    const { kind, text } = filter;
    const above = filter.headingsAbove();
    const passed = [...above.keys()].filter((row) => filter.passes(row, text));
    const wanted = above.has(filter.exception) ? [...passed, filter.exception] : passed;
    const turns = new Set(wanted.map((row) => row.dataset.turn));
    const headings = new Set(wanted.flatMap((row) => above.get(row)));
    const shown = new Set([...wanted, ...headings]);
    if (unfoldsMatches) for (const heading of headings) one(".subagent", heading).ariaExpanded = true;
    for (const [row, outer] of above) {
      row.classList.toggle("filtered", !shown.has(row) && !(row.matches(".is-prompt") && turns.has(row.dataset.turn)));
      row.classList.toggle("folded", outer.some((heading) => one("[aria-expanded=false]", heading)));
    }
    const total = `${Number(steps.list.dataset.total).toLocaleString()} steps`;
    const isLooking = Boolean(one(".more", steps.list));
    const remark = isLooking ? ", still looking" : filter.exception && !passed.includes(filter.exception) ? ", and the one linked to" : "";
    one("#tally").value = filter.isOn ? `${passed.length.toLocaleString()} of ${total}${remark}` : total;
    one("#no-steps").hidden = wanted.length > 0 || isLooking;
    for (const button of all("[data-show]")) button.ariaPressed = button.dataset.show === kind;
  },

  async loadAll() {
    while (filter.isOn && ((await steps.extend("later")) || (await steps.extend("earlier"))));
  },

  set(kind, text) {
    const { selected } = steps;
    const wasHidden = selected && !selected.matches(steps.IN_SIGHT);
    Object.assign(filter, { kind, exception: null });
    if (one("#filter").value !== text) one("#filter").value = text;
    steps.change(() => filter.refresh(filter.isOn));
    const anchor = selected?.matches(steps.IN_SIGHT) ? selected.id.slice(2) : "";
    if (anchor && (wasHidden || !filter.isOn) && !steps.isOnScreen(selected)) selected.scrollIntoView({ block: "center" });
    memory.setAddress({ show: kind === "all" ? "" : kind, q: text, at: anchor }, anchor && selected.id);
    filter.loadAll();
  },

  // Brings a row into sight, at the cost of the filter if need be.
  uncover(row) {
    if (row.matches(".filtered")) filter.set("all", "");
    for (const heading of filter.headingsAbove().get(row)) one(".subagent", heading).ariaExpanded = true;
    filter.refresh();
  },
};

shell.ready("#filter", (box) => {
  const asked = new URLSearchParams(location.search);
  if (Object.hasOwn(filter.KINDS, asked.get("show"))) filter.kind = asked.get("show");
  box.value = asked.get("q") ?? "";
  filter.exception = steps.row(steps.list.dataset.selected);
  steps.listeners.push(() => filter.refresh());
  filter.refresh();
  filter.loadAll();

  box.addEventListener("input", () => filter.set(filter.kind, box.value));
  box.addEventListener("keydown", async (event) => {
    if (event.key === "Enter" && !event.isComposing) {
      await filter.loadAll();
      const first = steps.rows(steps.IN_SIGHT).find((row) => filter.passes(row, filter.text));
      if (first) timeline.select(first, "center");
    }
    if (event.key !== "Escape") return;
    event.preventDefault();
    filter.set(filter.kind, "");
    steps.selected?.focus({ preventScroll: true });
  });
  Object.assign(shell.actions, {
    show: (button) => filter.set(button.dataset.show, box.value),
    fold(button) {
      button.ariaExpanded = button.ariaExpanded === "false";
      filter.refresh();
    },
  });
});
