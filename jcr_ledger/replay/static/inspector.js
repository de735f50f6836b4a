// The panel beside the timeline. A served page fetches an event when it is asked for; the HTML file holds them all.
"use strict";

const inspector = {
  wanted: null,

  get panel() {
    return one("#inspector");
  },
  get isOpen() {
    return !inspector.panel.hidden;
  },
  // On a phone it hides the timeline, so it is a page of its own that Back leaves.
  get coversPage() {
    return inspector.panel.offsetWidth >= document.body.offsetWidth;
  },

  held(link) {
    const template = document.getElementById(`i-${link.dataset.inspect}`) ?? document.getElementById("i-left-out");
    const copy = template?.content.cloneNode(true);
    if (copy) shell.localise(copy);
    return copy;
  },

  read: async (link) => one(".inspection", inspector.held(link) ?? (await shell.load(link.href))),

  apology: () => Object.assign(document.createElement("p"), { className: "callout warn", textContent: "This event could not be loaded." }),

  // Shows a row's event. Showing the same one again only brings it up to date.
  async show(row) {
    const link = row && one("[data-inspect]", row);
    if (!link) return;
    const { panel } = inspector;
    const isAgain = inspector.isOpen && panel.dataset.event === link.dataset.inspect;
    inspector.wanted = link;
    const found = await inspector.read(link).catch(() => inspector.apology());
    if (inspector.wanted !== link) return;
    if (isAgain) return shell.swap(panel.lastElementChild, found);
    const takesFocus = panel.hidden || panel.contains(document.activeElement);
    panel.lastElementChild.replaceWith(found);
    panel.dataset.event = link.dataset.inspect;
    panel.hidden = false;
    panel.scrollTop = 0;
    row.scrollIntoView({ block: "nearest" });
    if (takesFocus) panel.focus({ preventScroll: true });
    if (inspector.coversPage && !memory.recall("inspecting")) history.pushState({ ...history.state, inspecting: true }, "");
  },

  hide() {
    inspector.wanted = null;
    if (!inspector.isOpen) return;
    steps.keepingPlace(() => (inspector.panel.hidden = true));
    steps.selected?.focus({ preventScroll: true });
  },

  close() {
    inspector.hide();
    if (memory.recall("inspecting")) history.back();
  },

  // For a link to another step. The history entry stays, so that Back returns to the step that was inspected.
  makeWay() {
    if (!inspector.coversPage) return;
    inspector.hide();
    history.replaceState({ ...history.state, inspecting: false }, "");
  },
};

shell.ready("#steps", () => {
  shell.actions["close-inspector"] = inspector.close;
  addEventListener("popstate", () => {
    if (memory.recall("inspecting")) inspector.show(steps.selected);
    else if (inspector.coversPage) inspector.hide();
  });
});
