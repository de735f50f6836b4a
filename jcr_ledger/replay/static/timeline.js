// Moving through the timeline: the selected step, the keys, links to steps, and coming back to the same place.
"use strict";

const timeline = {
  // Names the prompt behind the current row, and marks the row in the overview.
  showPlace() {
    const row = steps.current();
    if (!row) return;
    // Most sessions open with a mode or a notice, which is no reason to say that a prompt is missing.
    let deed = row;
    while (deed.dataset.turn === "0" && !deed.matches(".is-message, .is-call, .is-agent") && deed.nextElementSibling?.matches(".step")) deed = deed.nextElementSibling;
    one("#prompts").selectedIndex = deed.dataset.turn;
    const place = Number(steps.list.dataset.first) + steps.rows().indexOf(row);
    one("#overview .here")?.classList.remove("here");
    all("#overview a").findLast((tick) => tick.dataset.place <= place)?.classList.add("here");
  },

  // `block` is how to scroll to the row, or null to stay.
  select(row, block = "nearest") {
    const isNew = row !== steps.selected;
    steps.selected?.classList.remove("selected");
    row.classList.add("selected");
    if (block) {
      row.scrollIntoView({ block: block === "center" && row.offsetHeight > innerHeight / 2 ? "start" : block });
      if (!shell.isBrowsingOptions && !inspector.panel.contains(document.activeElement)) row.focus({ preventScroll: true });
    }
    memory.setAddress({ at: row.id.slice(2), page: "" }, row.id);
    if (isNew && inspector.isOpen) inspector.show(row);
    timeline.showPlace();
  },

  reveal(row) {
    shell.showView("timeline");
    filter.uncover(row);
    one("details", row)?.setAttribute("open", "");
    timeline.select(row, "center");
  },

  // Selects the next or previous row that matches `wanted`, and says whether there was one.
  async move(direction, wanted = "*", block = wanted === "*" ? "nearest" : "center") {
    const start = steps.selected?.matches(steps.IN_SIGHT) ? steps.selected : steps.current();
    do {
      const rows = steps.rows(steps.IN_SIGHT);
      if (direction < 0) rows.reverse();
      const row = rows.slice(rows.indexOf(start) + (start === steps.selected)).find((each) => each.matches(wanted));
      if (row) {
        timeline.select(row, block);
        return true;
      }
    } while (await steps.extend(direction > 0 ? "later" : "earlier"));
    return false;
  },

  async goToPrompt(option) {
    const isLater = option.index > Number(steps.rows().at(-1).dataset.turn);
    // Someone who goes through the list by keyboard must not lose it to a new page.
    if (shell.isBrowsingOptions) while (!steps.row(option.value) && (await steps.extend(isLater ? "later" : "earlier")));
    if (steps.row(option.value)) timeline.reveal(steps.row(option.value));
    else location = option.dataset.href;
  },

  describe() {
    const ids = (selector) => steps.rows(selector).map((row) => row.id);
    const row = steps.current();
    const { from, through } = steps.list.dataset;
    const [opened, folded] = [ids(".step:has(details[open])"), ids(".step:has([aria-expanded=false])")];
    return { from, through, opened, folded, row: row?.id, top: row?.getBoundingClientRect().top };
  },

  async restore(left) {
    const { from, through } = steps.list.dataset;
    if (from !== left.from || through !== left.through) {
      const range = `?page=${Math.min(from, left.from)}&through=${Math.max(through, left.through)}`;
      await steps.inTurn(() => shell.load(range).then(steps.adopt, () => {}));
    }
    const [opened, folded] = [new Set(left.opened), new Set(left.folded)];
    steps.change(() => {
      for (const row of steps.rows()) {
        one("details", row)?.toggleAttribute("open", opened.has(row.id));
        one(".subagent", row)?.setAttribute("aria-expanded", !folded.has(row.id));
      }
    });
    if (document.getElementById(left.row)) steps.scrollRowTo(document.getElementById(left.row), left.top);
  },
};

shell.ready("#steps", async (list) => {
  const { move } = timeline;
  const open = () => steps.selected && one("summary, [data-action]", steps.selected)?.click();
  const inspect = () => {
    if (!steps.selected?.matches(steps.IN_SIGHT) && steps.current()) timeline.select(steps.current());
    inspector.show(steps.selected);
  };
  shell.onKeys(one("#timeline"), {
    j: () => move(1),
    k: () => move(-1),
    J: () => move(1, ".is-prompt"),
    K: () => move(-1, ".is-prompt"),
    n: () => move(1, filter.KINDS.problems),
    N: () => move(-1, filter.KINDS.problems),
    o: open,
    i: () => (inspector.isOpen ? inspector.close() : inspect()),
    p: () => player.toggle(),
    Escape: () => (player.isPlaying ? player.toggle() : inspector.close()),
  });
  list.addEventListener("keydown", (event) => event.key === "Enter" && event.target === steps.selected && open());

  document.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.defaultPrevented) return;
    const near = (selector) => event.target.closest(selector);
    const target = near("[data-step]") && steps.row(near("[data-step]").dataset.step);
    if (target || near("[data-inspect], .clock")) event.preventDefault();
    if (near(".step")) timeline.select(near(".step"), null);
    if (near("[data-inspect]")) inspect();
    if (target) {
      inspector.makeWay();
      if (near("#graph")) history.pushState(null, "", location.href);
      timeline.reveal(target);
    }
  });
  document.addEventListener("change", ({ target }) => target.id === "prompts" && timeline.goToPrompt(target.selectedOptions[0]));

  let frame = 0;
  const showPlaceSoon = () => {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(timeline.showPlace);
  };
  addEventListener("scroll", showPlaceSoon);
  steps.listeners.push(showPlaceSoon);

  const goTo = (anchor = decodeURIComponent(location.hash.slice(3))) => steps.row(anchor) && timeline.reveal(steps.row(anchor));
  addEventListener("hashchange", () => goTo());
  const left = memory.recall("timeline");
  timeline.showPlace();
  goTo(list.dataset.selected);
  if (memory.recall("inspecting")) inspector.show(steps.selected);
  // The HTML file has every row, so there the browser can find the place by itself.
  if (!list.dataset.from) return;
  history.scrollRestoration = "manual";
  if (left) await timeline.restore(left);
  memory.keep("timeline", timeline.describe);
});
