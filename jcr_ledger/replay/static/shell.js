// What every page has: loading parts of pages, local times, keys and actions. The other scripts build on it.
"use strict";

const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

const shell = {
  // What a click on an element with `data-action` does.
  actions: { theme: theme.toggle, help: () => one("#help").showModal() },
  keymaps: [],
  // Whether a key is being held on a list box, which changes at every key.
  isBrowsingOptions: false,

  // Runs `start` with the element once the page is there, on a page that has one.
  ready(selector, start) {
    document.addEventListener("DOMContentLoaded", () => one(selector) && start(one(selector)));
  },

  // The keys work wherever the focus is, for as long as the section is shown.
  onKeys: (section, keys) => shell.keymaps.push({ section, keys }),

  isShown: (element) => element.getClientRects().length > 0,

  parse(html) {
    const page = new DOMParser().parseFromString(html, "text/html");
    shell.localise(page);
    return page;
  },

  // Another of our pages, to take parts from.
  async load(url) {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`${url}: ${response.status}`);
    return shell.parse(await response.text());
  },

  // Puts a newer form of an element in its place. What was open stays open, and the focus stays where it was.
  swap(old, fresh) {
    const stops = (root) => [root, ...all("a[href], button, summary, select, input, [tabindex]", root)];
    const focused = stops(old).indexOf(document.activeElement);
    const opened = all("details", old).map((details) => details.open);
    all("details", fresh).forEach((details, place) => (details.open = opened[place] ?? false));
    old.replaceWith(fresh);
    if (focused >= 0) (stops(fresh)[focused] ?? stops(fresh).at(-1)).focus({ preventScroll: true });
  },

  localise(root) {
    const day = { day: "numeric", month: "short", year: "numeric" };
    const minute = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
    const clock = { ...minute, second: "2-digit" };
    const forms = { date: { ...day, year: undefined }, clock, minute: { ...day, ...minute }, full: { ...day, ...clock, timeZoneName: "short" } };
    const formats = {};
    const format = (form, moment) => (formats[form] ??= new Intl.DateTimeFormat([], forms[form])).format(moment);
    for (const time of all("time", root)) {
      const moment = new Date(time.dateTime);
      if (isNaN(moment)) continue;
      time.textContent = format(time.dataset.form, moment);
      time.title = format("full", moment);
    }
  },

  // The HTML file holds several views, and shows one at a time.
  showView(name) {
    if (!one(`[data-view="${CSS.escape(name)}"]`)) return;
    for (const view of all("[data-view]")) view.hidden = view.dataset.view !== name;
    for (const tab of all(".tabs a")) tab.ariaCurrent = tab.hash === `#${name}` ? "page" : null;
  },
};

addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) shell.actions[button.dataset.action](button);
});

addEventListener("keydown", (event) => {
  shell.isBrowsingOptions = event.target.matches("select") && event.key !== "Enter";
  if ((event.ctrlKey || event.metaKey) && event.key === "k" && one("#search")) {
    event.preventDefault();
    one("#search").select();
  } else if (event.target.closest("input, select, dialog")) {
    if (event.key === "Escape") event.target.blur();
  } else if (!event.ctrlKey && !event.metaKey && !event.altKey) {
    const keymap = shell.keymaps.findLast(({ section, keys }) => keys[event.key] && shell.isShown(section));
    if (!keymap) return;
    event.preventDefault();
    keymap.keys[event.key]();
  }
});
for (const ending of ["keyup", "pointerdown"]) addEventListener(ending, () => (shell.isBrowsingOptions = false));

shell.ready("body", (body) => {
  shell.localise(document);
  shell.onKeys(body, {
    "?": shell.actions.help,
    "/": () => (all("main input[type=search]").find(shell.isShown) ?? one("#search"))?.select(),
    "[": () => one(".sidebar a:has(+ [aria-current])")?.click(),
    "]": () => one(".sidebar [aria-current] + a")?.click(),
  });
  const current = one(".sidebar [aria-current]");
  if (current) one(".sidebar").scrollTop = current.offsetTop - innerHeight / 2;
  const showAddressedView = () => shell.showView(location.hash.slice(1) || "timeline");
  showAddressedView();
  addEventListener("hashchange", showAddressedView);
});
