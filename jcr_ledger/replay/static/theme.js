// Light or dark. The theme follows the system until one is chosen, and the choice holds for Datasette's pages too.
"use strict";

const theme = {
  // Storage is refused to a file that is opened in a sandbox, and the choice then lasts for the visit.
  stored(use) {
    try {
      return use(localStorage);
    } catch {
      return null;
    }
  },

  toggle() {
    const chosen = document.documentElement.dataset;
    const isDark = chosen.theme ? chosen.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    chosen.theme = isDark ? "light" : "dark";
    theme.stored((storage) => storage.setItem("jcr-ledger-theme", chosen.theme));
  },
};

document.documentElement.dataset.theme = theme.stored((storage) => storage.getItem("jcr-ledger-theme")) ?? "";
